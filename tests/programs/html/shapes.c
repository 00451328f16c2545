/* Traces that are hard to draw: shapes SCENARIO [COUNT | NAME...] */
#include <mstx/ms_tools_ext.h>

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void range(const char *name, useconds_t microseconds) {
    mstxRangeId id = mstxRangeStartA(name, NULL);
    if (microseconds) usleep(microseconds);
    mstxRangeEnd(id);
}

static void on_new_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, argument) != 0) abort();
    pthread_join(thread, NULL);
}

static void *end_range(void *id) {
    usleep(10000);
    mstxRangeEnd(*(mstxRangeId *)id);
    return NULL;
}

static void *work_briefly(void *argument) {
    range("brief", 0);
    return argument;
}

/* A range of each placement, and then a kill. */
static void crash(void) {
    mstxRangeStartA("main loop", NULL);
    mstxRangeId first = mstxRangeStartA("first", NULL);
    usleep(10000);
    mstxRangeId crossing = mstxRangeStartA("crossing", NULL);
    usleep(10000);
    mstxRangeEnd(first);
    range("second", 10000);
    mstxRangeEnd(crossing);
    mstxRangeId handed = mstxRangeStartA("handed over", NULL);
    on_new_thread(end_range, &handed);
    mstxRangeStartA("doomed", NULL);
    usleep(10000);
    mstxMarkA("last words", NULL);
    raise(SIGKILL);
}

/* Three ranges a turn, with one long one and one rare short one in the middle. */
static void dense(long turns) {
    for (long turn = 0; turn < turns; turn++) {
        mstxRangeId outer = mstxRangeStartA("request", NULL);
        range("parse", 0);
        range(turn / 50000 % 2 ? "write" : "query", turn % 20000 == 10000 ? 3000 : 0);
        if (turn == turns / 2) range("needle", 0);
        mstxRangeEnd(outer);
    }
}

static void nest(long depth) {
    mstxRangeId id = mstxRangeStartA(depth == 1 ? "bottom" : "level", NULL);
    if (depth > 1) nest(depth - 1);
    mstxRangeEnd(id);
}

/* Distinct names, which grouping cannot join, of a character that takes six bytes in the page. */
static void unique(long count, size_t length) {
    static char name[1 << 16];
    memset(name, '<', length);
    for (long number = 0; number < count; number++) {
        for (long digit = 0, rest = number; digit < 6; digit++, rest /= 20) name[digit] = (char)('g' + rest % 20);
        range(name, 0);
        if (number % 4 == 0) mstxMarkA(name, NULL);
    }
}

/* Each name is a domain, a range, a mark, a pool with a leak, and a range left open. */
static void names(char **name) {
    for (; *name; name++) {
        mstxDomainHandle_t domain = mstxDomainCreateA(*name);
        mstxRangeId id = mstxDomainRangeStartA(domain, *name, NULL);
        mstxMemVirtualRangeDesc_t bytes = {.ptr = *name, .size = 1};
        mstxMemRegionsRegister(domain, &(mstxMemRegionsRegisterBatch_t){.regionCount = 1, .regionDescArray = &bytes});
        usleep(2000);
        mstxDomainRangeEnd(domain, id);
        mstxMarkA(*name, NULL);
        mstxRangeStartA(*name, NULL);
    }
}

int main(int argc, char **argv) {
    if (argc < 2) return 2;
    const char *scenario = argv[1];
    long count = argc > 2 ? atol(argv[2]) : 0;
    if (!strcmp(scenario, "crash")) crash();
    else if (!strcmp(scenario, "dense")) dense(count);
    else if (!strcmp(scenario, "sampled")) range("asleep", 1000000);
    else if (!strcmp(scenario, "deep")) nest(count);
    else if (!strcmp(scenario, "unique")) unique(count, 300);
    else if (!strcmp(scenario, "long")) unique(count, (1 << 16) - 1);
    else if (!strcmp(scenario, "names")) names(argv + 2);
    else if (!strcmp(scenario, "open")) while (count--) mstxRangeStartA("leaked", NULL);
    else if (!strcmp(scenario, "threads")) while (count--) on_new_thread(work_briefly, NULL);
    else return 2;
    return 0;
}
