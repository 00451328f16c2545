/* Calls all 14 functions, and prints what came back. It is valid C and C++. */
#include <mstx/ms_tools_ext.h>
#include <mstx/ms_tools_ext_mem.h>

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define AT(address) ((void *)(address))

int main(void) {
    uint64_t tool = 99;
    errno = EDOM;
    mstxMarkA("first", AT(0x51));
    assert(errno == EDOM);
    mstxMarkA(NULL, NULL);
    mstxGetToolId(NULL);
    mstxGetToolId(&tool);
    mstxRangeId outer = mstxRangeStartA("outer", AT(0x52));

    mstxDomainHandle_t domain = mstxDomainCreateA("net");
    mstxDomainMarkA(domain, "sent", AT(0x53));
    mstxDomainMarkA(globalDomain, "global", NULL);
    mstxRangeId inner = mstxDomainRangeStartA(domain, "inner", AT(0x54));
    mstxRangeEnd(outer);
    mstxDomainRangeEnd(domain, inner);

    mstxMemVirtualRangeDesc_t whole = {3, AT(0x1000), 0x200000000};
    mstxMemHeapDesc_t desc = {MSTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR, MSTX_MEM_TYPE_VIRTUAL_ADDRESS, &whole};
    mstxMemHeapHandle_t heap = mstxMemHeapRegister(domain, &desc);

    mstxMemVirtualRangeDesc_t parts[] = {{3, AT(0x1000), 0x10}, {4, AT(0x2000), 0x20}};
    mstxMemRegionHandle_t regions[] = {NULL, NULL};
    mstxMemRegionsRegisterBatch_t added = {heap, MSTX_MEM_TYPE_VIRTUAL_ADDRESS, 2, parts, regions};
    mstxMemRegionsRegister(domain, &added);

    mstxMemRegionRef_t refs[] = {{MSTX_MEM_REGION_REF_TYPE_POINTER, {AT(0x1000)}},
                                 {MSTX_MEM_REGION_REF_TYPE_HANDLE, {NULL}}};
    refs[1].handle = regions[1];
    mstxMemPermissionsAssignRegionsDesc_t rights[] = {{MSTX_MEM_PERMISSIONS_REGION_FLAGS_READ, refs[0]},
                                                      {MSTX_MEM_PERMISSIONS_REGION_FLAGS_SHARED, refs[1]}};
    mstxMemPermissionsAssignBatch_t assigned = {2, rights};
    mstxMemPermissionsAssign(domain, &assigned);
    mstxMemRegionsUnregisterBatch_t removed = {2, refs};
    mstxMemRegionsUnregister(domain, &removed);
    mstxMemHeapUnregister(domain, heap);
    mstxDomainDestroy(domain);

    printf("results %#" PRIx64 " %#" PRIx64 " %#" PRIx64 " %#" PRIxPTR " %#" PRIxPTR " %#" PRIxPTR "\n", tool,
           outer, inner, (uintptr_t)domain, (uintptr_t)heap, (uintptr_t)regions[0]);
    return 0;
}
