/* volume SCENARIO COUNT: very many of one thing. Prints its peak memory and its mappings. */
#include "faults.h"

#include <sys/prctl.h>

static long count;
static pthread_barrier_t everybody;
static mstxRangeId *ids;

static void *say_name(void *number) {
    char name[24];
    sprintf(name, "t%ld", (long)number);
    prctl(PR_SET_NAME, name);
    mstxRangeEnd(mstxRangeStartA(name, NULL));
    return NULL;
}

static void *say_name_and_wait(void *number) {
    say_name(number);
    if (pthread_barrier_wait(&everybody)) print_footprint();
    pthread_barrier_wait(&everybody);
    mstxMarkA("together", NULL);
    return NULL;
}

static void crowd(void) {
    pthread_t threads[count];
    pthread_barrier_init(&everybody, NULL, count);
    for (long number = 0; number < count; number++) threads[number] = start_thread(say_name_and_wait, number);
    for (long number = 0; number < count; number++) pthread_join(threads[number], NULL);
}

static void *start_ranges(void *unused) {
    for (long number = 0; number < count; number++) ids[number] = mstxRangeStartA("handed over", NULL);
    return unused;
}

/* In a scattered order, among 1,000 repeated, 1,000 zero and 1,000 unknown ids. */
static void *end_ranges(void *unused) {
    for (long number = 0; number < count; number++) {
        mstxRangeId id = ids[number * 7919 % count];
        mstxRangeEnd(id);
        if (number % (count / 1000) == 0) {
            mstxRangeEnd(id);
            mstxRangeEnd(0);
            mstxRangeEnd(0x70000000 + number);
        }
    }
    return unused;
}

static void hand_over(void) {
    ids = malloc(count * sizeof *ids);
    pthread_join(start_thread(start_ranges, 0), NULL);
    pthread_join(start_thread(end_ranges, 0), NULL);
    free(ids);
}

static void domains(void) {
    char name[32];
    for (long number = 0; number < 2 * count; number++) {
        sprintf(name, "%ld", number % count);
        mstxDomainMarkA(mstxDomainCreateA(name), name, NULL);
    }
}

/* The oldest range stays open while `count` others pass. Ids are cut to 32 bits, as some clients do. */
static void many_ranges(void) {
    mstxRangeId oldest = mstxRangeStartA("oldest", NULL), id = oldest;
    for (long number = 0; number < count; number++) {
        mstxRangeId next = mstxRangeStartA("passing", NULL);
        assert(next > id && (uint32_t)next != 0);
        mstxRangeEnd((uint32_t)(id = next));
    }
    mstxRangeEnd((uint32_t)oldest);
    printf("first_id %" PRIu64 "\nlast_id %" PRIu64 "\n", oldest, id);
}

int main(int argc, char **argv) {
    assert(argc == 3);
    const char *scenario = argv[1];
    count = atol(argv[2]);
    mstxDomainCreateA("attached");
    if (is(scenario, "crowd")) return crowd(), 0;
    if (is(scenario, "hand_over")) hand_over();
    if (is(scenario, "domains")) domains();
    if (is(scenario, "ranges")) many_ranges();
    for (long number = 0; is(scenario, "threads") && number < count; number++) {
        pthread_join(start_thread(say_name, number), NULL);
    }
    for (long number = 0; is(scenario, "names") && number < count; number++) mark("name %ld", number);
    for (long number = 0; is(scenario, "open") && number < count; number++) mstxRangeStartA("open", NULL);
    print_footprint();
    return 0;
}
