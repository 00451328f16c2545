/* model SEED PROCESSES THREADS OPERATIONS FOLDER: makes random calls, and logs each in a mapped file of its process.
 *
 * A process's threads take turns under one lock, so its log is the true order. An entry is a kind and, for an end or a
 * free, the entry that it closes. The kind is written first as PENDING, so a kill leaves one call in doubt at most. */
#include "faults.h"

enum { NOTHING, PENDING, MARK, START, END, REGION, FREE };
enum { MAX_OPEN = 300, ADDRESSES = 64 };

typedef struct {
    uint32_t entry;
    uint64_t id;
    long thread;
} Open;

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static struct {
    uint32_t kind, closes;
} volatile *entries;
static uint32_t next, operations, open_count, is_paused;
static unsigned seed;
static Open ranges[MAX_OPEN], regions[2][ADDRESSES];
static mstxDomainHandle_t pools[2];

static uint32_t below(uint32_t bound) { return (uint32_t)rand_r(&seed) % bound; }

static uint32_t end_range(long thread, uint32_t choice) {
    /* Mostly the thread's innermost; else any thread's, but for the two oldest, which stay open for long. */
    uint32_t at = open_count - 1;
    if (choice % 3 == 0 && open_count > 2) at = 2 + below(open_count - 2);
    else if (below(20000) == 0) at = 0;
    else while (at > 2 && ranges[at].thread != thread) at--;
    Open range = ranges[at];
    memmove(&ranges[at], &ranges[at + 1], (--open_count - at) * sizeof range);
    entries[next].closes = range.entry;
    mstxRangeEnd(range.id);
    return END;
}

/* Pool 0 frees by address and pool 1 by handle. Both use their few addresses again and again, from any thread. */
static uint32_t use_pool(int pool) {
    uint32_t place = below(1 + below(ADDRESSES));
    Open *region = &regions[pool][place];
    mstxMemVirtualRangeDesc_t range = {0, (void *)((uintptr_t)(place + 1) << 32), 1 + next};
    mstxMemRegionHandle_t handle = (mstxMemRegionHandle_t)region->id;
    if (!handle) {
        mstxMemRegionsRegisterBatch_t batch = {NULL, MSTX_MEM_TYPE_VIRTUAL_ADDRESS, 1, &range, &handle};
        mstxMemRegionsRegister(pools[pool], &batch);
        *region = (Open){next, (uintptr_t)handle, 0};
        return REGION;
    }
    mstxMemRegionRef_t reference = {MSTX_MEM_REGION_REF_TYPE_POINTER, {range.ptr}};
    if (pool) reference.refType = MSTX_MEM_REGION_REF_TYPE_HANDLE, reference.handle = handle;
    entries[next].closes = region->entry, region->id = 0;
    mstxMemRegionsUnregister(pools[pool], &(mstxMemRegionsUnregisterBatch_t){1, &reference});
    return FREE;
}

static uint32_t operate(long thread) {
    char name[16];
    uint32_t choice = below(1000);
    snprintf(name, sizeof name, "%u", next);
    if (is_paused ? choice < 50 : choice == 0) {
        (is_paused = !is_paused) ? mstxPause() : mstxResume();
        return NOTHING;
    } else if (choice < 200) {
        mstxMarkA(name, NULL);
        return is_paused ? NOTHING : MARK;
    } else if (choice < 400 && !is_paused) {
        return use_pool(choice % 2);
    } else if (choice < 700 && open_count > 2) {
        return end_range(thread, choice);
    } else if (open_count < MAX_OPEN) {
        uint64_t id = mstxRangeStartA(name, NULL);
        if (id) ranges[open_count++] = (Open){next, id, thread};
        return id ? START : NOTHING;
    }
    return NOTHING;
}

/* Threads differ a hundredfold in their rates, so their blocks cover very different times. */
static void *work(void *thread) {
    for (int is_done = 0; !is_done; sched_yield()) {
        pthread_mutex_lock(&turn);
        for (uint32_t burst = 1 + below((long)thread % 2 ? 3 : 300); burst && next < operations; burst--, next++) {
            entries[next].kind = PENDING;
            entries[next].kind = operate((long)thread);
        }
        is_done = next == operations;
        pthread_mutex_unlock(&turn);
    }
    return NULL;
}

int main(int argc, char **argv) {
    assert(argc == 6);
    seed = (unsigned)atol(argv[1]), operations = (uint32_t)atol(argv[4]);
    pools[0] = mstxDomainCreateA("by address"), pools[1] = mstxDomainCreateA("by handle");
    pid_t child = 0;
    for (long processes = atol(argv[2]); processes > 1 && !(child = fork()); processes--) seed += 1000;

    char path[4096];
    snprintf(path, sizeof path, "%s/%d.log", argv[5], getpid());
    int file = open(path, O_RDWR | O_CREAT, 0600);
    assert(ftruncate(file, operations * sizeof *entries) == 0);
    entries = mmap(NULL, operations * sizeof *entries, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    pthread_t threads[16];
    for (long at = 0; at < atol(argv[3]); at++) threads[at] = start_thread(work, at);
    for (long at = 0; at < atol(argv[3]); at++) pthread_join(threads[at], NULL);
    if (child) reap(child);
    return 0;
}
