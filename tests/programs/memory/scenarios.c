/* Uses pools rightly and wrongly. The first argument names the scenario. */
#include "pool.h"

#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static mstxDomainHandle_t pool;

static void correct(void) {
    mstxMemHeapHandle_t heap = add_heap(pool, 0, 0x1000, 0x1000), second = add_heap(pool, 1, 0x1000, 512);
    mstxMemVirtualRangeDesc_t ranges[] = {{0, (void *)0x1000, 256}, {0, (void *)0x1400, 1024}};
    mstxMemRegionHandle_t handles[2];
    INSIDE("weights") {
        mstxMemRegionsRegister(pool, &(mstxMemRegionsRegisterBatch_t){heap, 0, 2, ranges, handles});
    }
    mstxMemPermissionsAssignRegionsDesc_t read_only = {MSTX_MEM_PERMISSIONS_REGION_FLAGS_READ, by(handles[1])};
    mstxMemPermissionsAssign(pool, &(mstxMemPermissionsAssignBatch_t){1, &read_only});
    INSIDE("scratch") add_region(pool, NULL, 0, 0x1800, 512);
    mstxMemRegionRef_t both[] = {by(handles[0]), at(0x1800)};
    mstxMemRegionsUnregister(pool, &(mstxMemRegionsUnregisterBatch_t){2, both});
    add_region(pool, second, 1, 0x1000, 100);
    mstxMemHeapUnregister(pool, heap);
    mstxMemHeapUnregister(pool, second);
}

static void warnings(void) {
    mstxMemRegionHandle_t first = add_region(pool, NULL, 0, 0x5000, 64);
    INSIDE("overlap") release(pool, by(add_region(pool, NULL, 0, 0x5020, 64)));
    INSIDE("zero_size") release(pool, by(add_region(pool, NULL, 0, 0x6000, 0)));
    release(pool, by(first));
    INSIDE("unknown_handle") release(pool, by(first));
}

static void bugs(void) {
    mstxMemHeapHandle_t heap = add_heap(pool, 0, 0x1000, 0x1000);
    INSIDE("main") {
        INSIDE("make") add_region(pool, heap, 0, 0x1000, 16);
        INSIDE("drop") release(pool, at(0x1000));
        INSIDE("double_free") release(pool, at(0x1000));
        for (int repeat = 0; repeat < 3; repeat++) INSIDE("invalid_free") release(pool, at(0x1008));
        INSIDE("out_of_heap") release(pool, by(add_region(pool, heap, 0, 0x1ff0, 17)));
        INSIDE("leak") add_region(pool, heap, 0, 0x1100, 48);
    }
    warnings();
}

static void hostile_name(void) {
    INSIDE("a\033[2J\nb") add_region(mstxDomainCreateA("c\033[31m"), NULL, 0, 0x1000, 8);
}

static void bad_descriptors(void) {
    mstxMemVirtualRangeDesc_t range = {0, (void *)0x1000, 8};
    mstxMemRegionRef_t region = at(0x1000);
    mstxMemPermissionsAssignRegionsDesc_t permission = {1, region};
    mstxMemRegionHandle_t untouched = NULL;
    assert(mstxMemHeapRegister(pool, NULL) && mstxMemHeapRegister(pool, &(mstxMemHeapDesc_t){0}));
    mstxMemRegionsRegister(pool, NULL);
    mstxMemRegionsUnregister(pool, NULL);
    mstxMemPermissionsAssign(pool, NULL);
    mstxMemRegionsRegister(pool, &(mstxMemRegionsRegisterBatch_t){.regionCount = 1});
    mstxMemRegionsUnregister(pool, &(mstxMemRegionsUnregisterBatch_t){1, NULL});
    mstxMemPermissionsAssign(pool, &(mstxMemPermissionsAssignBatch_t){1, NULL});
    size_t too_many = (1 << 24) + 1;
    mstxMemRegionsRegister(pool, &(mstxMemRegionsRegisterBatch_t){NULL, 0, too_many, &range, &untouched});
    mstxMemRegionsUnregister(pool, &(mstxMemRegionsUnregisterBatch_t){SIZE_MAX, &region});
    mstxMemPermissionsAssign(pool, &(mstxMemPermissionsAssignBatch_t){too_many, &permission});
    assert(!untouched);
    mstxMemRegionsRegister(pool, &(mstxMemRegionsRegisterBatch_t){0}); /* An empty batch is no misuse. */
    release(pool, by(add_region(pool, NULL, 0, 0x1000, 8)));
}

/* Prints every handle that it gets. */
static void paused(void) {
    mstxMemRegionHandle_t before = add_region(pool, NULL, 0, 0x100, 8), during[3];
    mstxPause();
    release(pool, by(before));
    mstxMemHeapHandle_t heap = add_heap(pool, 0, 0x1000, 0x1000);
    for (int index = 0; index < 3; index++) during[index] = add_region(pool, heap, 0, 0x1000 + index * 8, 8);
    mstxResume();
    usleep(100);
    release(pool, by(during[0]));
    release(pool, at(0x1008));
    mstxMemRegionHandle_t after = add_region(pool, heap, 0, 0x1000, 8);
    mstxMemHeapUnregister(pool, heap);
    void *handles[] = {before, heap, during[0], during[1], during[2], after};
    for (int index = 0; index < 6; index++) printf("%llu\n", (unsigned long long)(uintptr_t)handles[index]);
}

static void killed(void) {
    add_region(pool, NULL, 0, 0x1000, 8);
    raise(SIGKILL);
}

static void forked(void) {
    add_region(pool, NULL, 0, 0x1000, 8);
    pid_t child = fork();
    release(pool, at(0x1000));
    if (child) waitpid(child, NULL, 0);
}

/* Four threads pass two addresses around as fast as a lock lets them. */
static void *churn(void *unused) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int is_live[2];
    for (int turn = 0; turn < 20000; turn++) {
        pthread_mutex_lock(&lock);
        int cell = turn % 3 % 2;
        if (is_live[cell]) release(pool, at(0x1000 + cell * 64));
        else add_region(pool, NULL, 0, 0x1000 + cell * 64, 64);
        is_live[cell] ^= 1;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static void threads(void) {
    pthread_t workers[4];
    for (int index = 0; index < 4; index++) pthread_create(&workers[index], NULL, churn, NULL);
    for (int index = 0; index < 4; index++) pthread_join(workers[index], NULL);
}

/* Each round has a name and an address of its own, and repeats one bad free. */
static void long_run(long rounds) {
    for (long round = 0; round < rounds; round++) {
        char name[64];
        snprintf(name, sizeof name, "a request with the number %ld", round);
        INSIDE(name) release(pool, by(add_region(pool, NULL, 0, 0x1000 + round * 64, 64)));
        release(pool, at(8));
        if (round < 2) mstxRangeEnd(mstxRangeStartA("step 1", NULL));
    }
}

int main(int count, char **words) {
    pool = mstxDomainCreateA("pool");
#define SCENARIO(name) if (!strcmp(words[1], #name)) return name(), 0
    SCENARIO(correct);
    SCENARIO(warnings);
    SCENARIO(bugs);
    SCENARIO(hostile_name);
    SCENARIO(bad_descriptors);
    SCENARIO(paused);
    SCENARIO(killed);
    SCENARIO(forked);
    SCENARIO(threads);
    assert(count == 3 && !strcmp(words[1], "long_run"));
    long_run(atol(words[2]));
    return 0;
}
