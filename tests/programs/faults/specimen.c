/* With client/every_call.c, it makes the kinds of record that a trace can hold, in slots and in a segment. */
#include "faults.h"

static void *end_range(void *id) {
    pthread_setname_np(pthread_self(), "ender");
    mstxRangeEnd((mstxRangeId)id);
    /* Far from the last id, and never issued. */
    mstxRangeEnd((mstxRangeId)id + 100000);
    return NULL;
}

int main(void) {
    static char too_long[70000];
    mstxDomainHandle_t domain = mstxDomainCreateA("通信");
    mstxDomainRangeStartA(domain, "unfinished", NULL);
    pthread_join(start_thread(end_range, mstxDomainRangeStartA(domain, "handed over", NULL)), NULL);
    for (int step = 0; step < 3; step++) {
        mstxRangeId id = mstxRangeStartA("step", NULL);
        usleep(2000);
        mstxRangeEnd(id);
    }
    mstxPause();
    mstxMarkA("paused", NULL);
    mstxResume();
    mstxDomainMarkA((mstxDomainHandle_t)1, "misuse", NULL);
    mstxMarkA(memset(too_long, 'x', sizeof too_long - 1), NULL);
    return 0;
}
