/* sanitized clean|racy: waves of threads that drain often and pass their writers on, for ThreadSanitizer. */
#include "faults.h"

enum { WAVES = 6, THREADS = 4, STEPS = 1500 };

static int unguarded, turn;

static void *record(void *number) {
    char name[200];
    /* A name this long is compared by libc, which the sanitizer watches. */
    snprintf(name, sizeof name, "%0100ld", (long)number % 3);
    mstxDomainHandle_t domain = mstxDomainCreateA(name);
    for (int step = 0; step < STEPS; step++) {
        snprintf(name, sizeof name, "%ld %0180d", (long)number, step);
        mstxDomainRangeEnd(domain, mstxDomainRangeStartA(domain, name, NULL));
    }
    return NULL;
}

/* One thread writes and then records; the other then records and writes. Only the recorder could order them. */
static void *race(void *is_second) {
    while (is_second && !__atomic_load_n(&turn, __ATOMIC_RELAXED)) sched_yield();
    if (!is_second) unguarded++;
    record(is_second);
    if (is_second) unguarded++;
    __atomic_store_n(&turn, 1, __ATOMIC_RELAXED);
    return NULL;
}

int main(int argc, char **argv) {
    int is_racy = argc > 1 && is(argv[1], "racy");
    pthread_t threads[THREADS];
    if (is_racy) mstxDomainCreateA("attached");
    for (long wave = 0, count = is_racy ? 2 : THREADS; wave < (is_racy ? 1 : WAVES); wave++) {
        for (long at = 0; at < count; at++) {
            pthread_create(&threads[at], NULL, is_racy ? race : record, (void *)(wave * THREADS + at));
        }
        for (long at = 0; at < count; at++) pthread_join(threads[at], NULL);
    }
    return 0;
}
