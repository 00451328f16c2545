/* One-line forms of the memory calls. */
#pragma once
#include <mstx/ms_tools_ext.h>

#include <stdint.h>

static inline mstxMemHeapHandle_t add_heap(mstxDomainHandle_t domain, uint32_t device, uintptr_t address,
                                           uint64_t size) {
    mstxMemVirtualRangeDesc_t range = {device, (void *)address, size};
    return mstxMemHeapRegister(domain, &(mstxMemHeapDesc_t){.typeSpecificDesc = &range});
}

static inline mstxMemRegionHandle_t add_region(mstxDomainHandle_t domain, mstxMemHeapHandle_t heap,
                                               uint32_t device, uintptr_t address, uint64_t size) {
    mstxMemVirtualRangeDesc_t range = {device, (void *)address, size};
    mstxMemRegionHandle_t handle = NULL;
    mstxMemRegionsRegisterBatch_t batch = {
        .heap = heap, .regionCount = 1, .regionDescArray = &range, .regionHandleArrayOut = &handle};
    mstxMemRegionsRegister(domain, &batch);
    return handle;
}

static inline mstxMemRegionRef_t at(uintptr_t address) {
    return (mstxMemRegionRef_t){.refType = MSTX_MEM_REGION_REF_TYPE_POINTER, .pointer = (void *)address};
}

static inline mstxMemRegionRef_t by(mstxMemRegionHandle_t handle) {
    return (mstxMemRegionRef_t){.refType = MSTX_MEM_REGION_REF_TYPE_HANDLE, .handle = handle};
}

static inline void release(mstxDomainHandle_t domain, mstxMemRegionRef_t region) {
    mstxMemRegionsUnregister(domain, &(mstxMemRegionsUnregisterBatch_t){1, &region});
}

/* Runs the next statement inside a range. */
#define INSIDE(name)                                                                                         \
    for (mstxRangeId id_ = mstxRangeStartA(name, NULL), once_ = 1; once_; once_ = 0, mstxRangeEnd(id_))
