/* The 14 functions as inline calls through this module's table. Include ms_tools_ext.h, not this. */
#ifndef MSTX_DETAIL_CALLS_H
#define MSTX_DETAIL_CALLS_H

MSTX_DETAIL_API void mstxMarkA(const char *message, aclrtStream stream) {
    mstxMarkAFunc call = (mstxMarkAFunc)mstxDetailFunction(0);
    if (call) call(message, stream);
}

MSTX_DETAIL_API mstxRangeId mstxRangeStartA(const char *message, aclrtStream stream) {
    mstxRangeStartAFunc call = (mstxRangeStartAFunc)mstxDetailFunction(1);
    return call ? call(message, stream) : 0;
}

MSTX_DETAIL_API void mstxRangeEnd(mstxRangeId id) {
    mstxRangeEndFunc call = (mstxRangeEndFunc)mstxDetailFunction(2);
    if (call) call(id);
}

MSTX_DETAIL_API void mstxGetToolId(uint64_t *id) {
    if (id) {
        mstxGetToolIdFunc call = (mstxGetToolIdFunc)mstxDetailFunction(3);
        *id = MSTX_TOOL_INVALID_ID;
        if (call) call(id);
    }
}

MSTX_DETAIL_API mstxDomainHandle_t mstxDomainCreateA(const char *name) {
    mstxDomainCreateAFunc call = (mstxDomainCreateAFunc)mstxDetailFunction(4);
    return call ? call(name) : NULL;
}

MSTX_DETAIL_API void mstxDomainDestroy(mstxDomainHandle_t domain) {
    mstxDomainDestroyFunc call = (mstxDomainDestroyFunc)mstxDetailFunction(5);
    if (call) call(domain);
}

MSTX_DETAIL_API void mstxDomainMarkA(mstxDomainHandle_t domain, const char *message, aclrtStream stream) {
    mstxDomainMarkAFunc call = (mstxDomainMarkAFunc)mstxDetailFunction(6);
    if (call) call(domain, message, stream);
}

MSTX_DETAIL_API mstxRangeId mstxDomainRangeStartA(mstxDomainHandle_t domain, const char *message,
                                                  aclrtStream stream) {
    mstxDomainRangeStartAFunc call = (mstxDomainRangeStartAFunc)mstxDetailFunction(7);
    return call ? call(domain, message, stream) : 0;
}

MSTX_DETAIL_API void mstxDomainRangeEnd(mstxDomainHandle_t domain, mstxRangeId id) {
    mstxDomainRangeEndFunc call = (mstxDomainRangeEndFunc)mstxDetailFunction(8);
    if (call) call(domain, id);
}

MSTX_DETAIL_API mstxMemHeapHandle_t mstxMemHeapRegister(mstxDomainHandle_t domain,
                                                        const mstxMemHeapDesc_t *desc) {
    mstxMemHeapRegisterFunc call = (mstxMemHeapRegisterFunc)mstxDetailFunction(9);
    return call ? call(domain, desc) : NULL;
}

MSTX_DETAIL_API void mstxMemHeapUnregister(mstxDomainHandle_t domain, mstxMemHeapHandle_t heap) {
    mstxMemHeapUnregisterFunc call = (mstxMemHeapUnregisterFunc)mstxDetailFunction(10);
    if (call) call(domain, heap);
}

MSTX_DETAIL_API void mstxMemRegionsRegister(mstxDomainHandle_t domain,
                                            const mstxMemRegionsRegisterBatch_t *batch) {
    mstxMemRegionsRegisterFunc call = (mstxMemRegionsRegisterFunc)mstxDetailFunction(11);
    if (call) call(domain, batch);
}

MSTX_DETAIL_API void mstxMemRegionsUnregister(mstxDomainHandle_t domain,
                                              const mstxMemRegionsUnregisterBatch_t *batch) {
    mstxMemRegionsUnregisterFunc call = (mstxMemRegionsUnregisterFunc)mstxDetailFunction(12);
    if (call) call(domain, batch);
}

MSTX_DETAIL_API void mstxMemPermissionsAssign(mstxDomainHandle_t domain,
                                              const mstxMemPermissionsAssignBatch_t *batch) {
    mstxMemPermissionsAssignFunc call = (mstxMemPermissionsAssignFunc)mstxDetailFunction(13);
    if (call) call(domain, batch);
}

#endif
