/* Outgrows a storage limit of 1 MB, so that what it opened first survives only in its carry file. */
#include "../memory/pool.h"
#include "faults.h"

static void *end_range(void *id) {
    mstxRangeEnd((mstxRangeId)id);
    return NULL;
}

/* Long messages that differ little, so that the trace has few events and compresses well. */
static void fill(const char *phase, int marks) {
    static char text[4000];
    for (int number = 0; number < marks; number++) {
        memset(text, '.', sizeof text - 1);
        text[sprintf(text, "%s %d", phase, number)] = ' ';
        INSIDE("step") mstxMarkA(text, NULL);
        usleep(500);
    }
}

int main(void) {
    mstxDomainHandle_t pool = mstxDomainCreateA("pool");
    mstxDomainRangeStartA(mstxDomainCreateA("通信"), "never ended", (aclrtStream)0x51);
    mstxRangeId late = mstxRangeStartA("ended late", NULL);
    mstxRangeId handed_over = mstxRangeStartA("ended by another thread", NULL);
    mstxRangeId early = mstxRangeStartA("ended early", NULL);
    mstxMemHeapHandle_t heap = add_heap(pool, 3, 0x10000, 0x8000);
    add_region(pool, heap, 3, 0x10000, 256);
    fill("early", 100);
    mstxRangeEnd(early);
    fill("middle", 600);
    pthread_join(start_thread(end_range, handed_over), NULL);
    release(pool, at(0x10000));
    add_region(pool, heap, 3, 0x11000, 512);
    mstxRangeEnd(late);
    fill("last", 3);
    return 0;
}
