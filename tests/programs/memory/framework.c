/* A stand-in for torch_npu and MindSpore: it keeps their gates, and leaves garbage where they do.
 * The argument is the pool's domain. It prints LD_PRELOAD, and how many collectors it has loaded. */
#define _GNU_SOURCE
#include "pool.h"

#include <assert.h>
#include <limits.h>
#include <link.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *pool_name;
static int has_marks, has_pools;
static uint64_t allocated;
static mstxMemRegionHandle_t canary;

static int is_preloaded(const char *ending) {
    char *list = strdup(getenv("LD_PRELOAD") ? getenv("LD_PRELOAD") : ""), real[PATH_MAX];
    int is_found = 0;
    for (char *entry = strtok(list, ":"); entry; entry = strtok(NULL, ":")) {
        if (realpath(entry, real) && strlen(real) >= strlen(ending))
            is_found |= !strcmp(real + strlen(real) - strlen(ending), ending);
    }
    free(list);
    return is_found;
}

/* The heap is a gauge of reserved bytes, and its pointer is just the block at hand. */
static void report_reserved(const char *name, uintptr_t block, uint64_t bytes) {
    mstxMemVirtualRangeDesc_t range = {3, (void *)block, bytes};
    mstxMemHeapDesc_t heap;
    memset(&heap, 0xa5, sizeof heap);
    heap.typeSpecificDesc = &range;
    mstxMemHeapRegister(mstxDomainCreateA(name), &heap);
}

static void report_region(const char *name, uintptr_t block, uint64_t size) {
    static int calls;
    mstxMemVirtualRangeDesc_t range = {3, (void *)block, size};
    mstxMemRegionsRegisterBatch_t batch;
    memset(&batch, 0xa5, sizeof batch);
    if (calls++ % 2) batch.regionHandleArrayOut = &canary;
    batch.regionCount = 1;
    batch.regionDescArray = &range;
    mstxMemRegionsRegister(mstxDomainCreateA(name), &batch);
    assert(!canary);
}

static void allocate(uintptr_t block, uint64_t size) {
    if (!has_pools) return;
    report_region(pool_name, block, size);
    report_reserved(pool_name, block, 2 * (allocated += size));
}

static void deallocate(uintptr_t block, uint64_t size) {
    if (!has_pools) return;
    report_reserved(pool_name, block, 2 * (allocated -= size));
    release(mstxDomainCreateA(pool_name), at(block));
}

/* A region is the pool's whole total, at an address that recurs. */
static void use_workspace(uint64_t total) {
    if (!has_pools) return;
    report_reserved("ptaWorkspace", 0x9000, 4096);
    report_region("ptaWorkspace", 0x9000, total);
    release(mstxDomainCreateA("ptaWorkspace"), at(0x9999));
}

static int count_collector(struct dl_phdr_info *object, size_t size, void *count) {
    (void)size;
    void *library = object->dlpi_name[0] ? dlopen(object->dlpi_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    *(int *)count += library && dlsym(library, "InitInjectionMstx");
    return 0;
}

int main(int count, char **words) {
    assert(count == 2);
    pool_name = words[1];
    has_pools = is_preloaded("libascend_kernel_hook.so");
    has_marks = !has_pools && is_preloaded("libmspti.so");
    if (has_pools || has_marks) assert(mstxDomainCreateA("test"));

    allocate(0x10000, 5000);
    for (int step = 0; step < 5; step++) {
        if (has_marks) mstxMarkA("optimizer", NULL);
        if (!has_pools) continue;
        /* These ranges stand for the user's own, which have no gate. */
        char name[32];
        snprintf(name, sizeof name, "step %d", step);
        INSIDE(name) {
            INSIDE("forward") allocate(0x20000, 700);
            INSIDE("log loss") allocate(0x30000 + step * 64, 64);
            use_workspace(100 * (step + 1));
            deallocate(0x20000, 700);
        }
    }
    int collectors = 0;
    dl_iterate_phdr(count_collector, &collectors);
    printf("%s\n%d\n", getenv("LD_PRELOAD") ? getenv("LD_PRELOAD") : "", collectors);
    return 0;
}
