/* retention SCENE COUNT: work whose halves a storage limit tears apart. It prints the calls that it made. */
#include "faults.h"

enum { PAIRS = 4, QUEUE = 256 };

static long count, calls;
static struct {
    mstxRangeId ids[QUEUE];
    long head, tail;
} queues[PAIRS];

static void poll_for_long(void) {
    for (long call = 0; call < 1000000; call++) mstxMarkA("poll", NULL);
    calls += 1000000;
}

static void *produce(void *pair) {
    __typeof__(&queues[0]) queue = &queues[(long)pair];
    for (long at = 0; at < count; at++) {
        while (at - __atomic_load_n(&queue->tail, __ATOMIC_ACQUIRE) >= QUEUE) sched_yield();
        queue->ids[at % QUEUE] = mstxRangeStartA("request", NULL);
        __atomic_store_n(&queue->head, at + 1, __ATOMIC_RELEASE);
    }
    return NULL;
}

static void *consume(void *pair) {
    __typeof__(&queues[0]) queue = &queues[(long)pair];
    for (long at = 0; at < count; at++) {
        while (__atomic_load_n(&queue->head, __ATOMIC_ACQUIRE) <= at) sched_yield();
        mstxRangeEnd(queue->ids[at % QUEUE]);
        __atomic_store_n(&queue->tail, at + 1, __ATOMIC_RELEASE);
    }
    return NULL;
}

/* Every request ends on another thread. Then one range sticks. */
static void hand_off(void) {
    pthread_t threads[2 * PAIRS];
    for (long at = 0; at < 2 * PAIRS; at++) threads[at] = start_thread(at % 2 ? produce : consume, at / 2);
    for (long at = 0; at < 2 * PAIRS; at++) pthread_join(threads[at], NULL);
    mstxRangeStartA("stuck", NULL);
    calls += 2 * PAIRS * count + 1;
}

/* No range is ever the innermost when it ends. */
static void overlap(void) {
    mstxRangeId ids[2] = {0, 0};
    for (long at = 0; at < count; at++) {
        mstxRangeEnd(ids[at % 2]);
        ids[at % 2] = mstxRangeStartA("request", NULL);
    }
    calls += 2 * count - 2;
}

static void leak_ranges(void) {
    mstxRangeStartA("outer", NULL);
    for (long at = 0; at < count; at++) mstxRangeStartA("leaked", NULL);
    calls += 1 + count;
}

static void use_region(mstxDomainHandle_t pool, uintptr_t address, uint64_t size) {
    mstxMemVirtualRangeDesc_t range = {0, (void *)address, size};
    mstxMemRegionsRegisterBatch_t added = {NULL, MSTX_MEM_TYPE_VIRTUAL_ADDRESS, 1, &range, NULL};
    mstxMemRegionRef_t region = {MSTX_MEM_REGION_REF_TYPE_POINTER, {range.ptr}};
    size ? mstxMemRegionsRegister(pool, &added) : mstxMemRegionsUnregister(pool, &(mstxMemRegionsUnregisterBatch_t){1, &region});
    calls++;
}

/* A large region outlives very many small ones, which are freed or not. */
static void outlive(int frees) {
    mstxDomainHandle_t pool = mstxDomainCreateA("pool");
    for (long at = 0; at < count; at++) {
        if (at == count / 4) use_region(pool, 1ul << 40, 1ul << 30);
        use_region(pool, 4096 * (frees ? 1 : 1 + at), 4096);
        if (frees) use_region(pool, 4096, 0);
    }
    use_region(pool, 1ul << 40, 0);
}

int main(int argc, char **argv) {
    assert(argc == 3);
    count = atol(argv[2]);
    if (is(argv[1], "hand_off")) hand_off(), poll_for_long();
    else if (is(argv[1], "overlap")) overlap();
    else if (is(argv[1], "leak_ranges")) leak_ranges(), poll_for_long();
    else outlive(is(argv[1], "free_regions"));
    printf("calls %ld\n", calls);
    print_footprint();
    return 0;
}
