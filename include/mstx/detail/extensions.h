/* What mstx adds to msTX. Include ms_tools_ext.h, not this.
 *
 * All of it is inline in every mode. Under a tool other than mstx's collector, or none, a task is 0,
 * pausing and counters do nothing, and a mark or range loses its arguments. */
#ifndef MSTX_DETAIL_EXTENSIONS_H
#define MSTX_DETAIL_EXTENSIONS_H

#define MSTX_DETAIL_INLINE static inline __attribute__((__unused__))

/* Declares `call`: the collector's function of that name and type, or null. */
#ifdef MSTX_DISABLE
#define MSTX_DETAIL_FIND(name, result, parameters, isEvent) result(*const call) parameters = NULL
#else
#define MSTX_DETAIL_FIND(name, result, parameters, isEvent) \
    static uintptr_t kept = MSTX_DETAIL_UNTRIED;            \
    result(*const call) parameters = (result(*) parameters)mstxDetailKept(&kept, name, isEvent)

static inline __attribute__((__always_inline__)) uintptr_t mstxDetailKept(uintptr_t *kept, const char *name,
                                                                          int isEvent) {
    uintptr_t function = __atomic_load_n(kept, __ATOMIC_ACQUIRE);
    if (__builtin_expect(function != MSTX_DETAIL_UNTRIED, 1)) return function;
    function = mstxDetailFindInCollector(name, isEvent);
    if (function == MSTX_DETAIL_UNTRIED) return MSTX_DETAIL_NONE;
    __atomic_store_n(kept, function, __ATOMIC_RELEASE);
    return function;
}
#endif

/** Stops the collector recording this process. */
MSTX_DETAIL_INLINE void mstxPause(void) {
    MSTX_DETAIL_FIND("mstxCollectorPause", void, (void), 0);
    if (call) call();
}

/** Makes the collector record this process again. */
MSTX_DETAIL_INLINE void mstxResume(void) {
    MSTX_DETAIL_FIND("mstxCollectorResume", void, (void), 0);
    if (call) call();
}

/** Makes a task, whose outermost ranges are children of `parent`: a range's id, MSTX_PARENT_CURRENT
 * or MSTX_PARENT_NONE. */
MSTX_DETAIL_INLINE mstxTaskId mstxTaskCreate(mstxRangeId parent) {
    MSTX_DETAIL_FIND("mstxCollectorTaskCreate", mstxTaskId, (mstxRangeId), 0);
    return call ? call(parent) : 0;
}

/** Puts this thread's later marks and starts on `task`. Returns the task that they were on: enter
 * that to leave this one. */
MSTX_DETAIL_INLINE mstxTaskId mstxTaskEnter(mstxTaskId task) {
    MSTX_DETAIL_FIND("mstxCollectorTaskEnter", mstxTaskId, (mstxTaskId), 0);
    return call ? call(task) : 0;
}

/** Says, from any thread, that `task` will not be entered again. */
MSTX_DETAIL_INLINE void mstxTaskEnd(mstxTaskId task) {
    MSTX_DETAIL_FIND("mstxCollectorTaskEnd", void, (mstxTaskId), 0);
    if (call) call(task);
}

MSTX_DETAIL_INLINE mstxArgument_t mstxDetailArgument(const char *name, uint32_t kind, uint64_t bits) {
    mstxArgument_t argument = {name, name ? __builtin_strlen(name) : 0, {kind, 0, bits}};
    return argument;
}

/** These make arguments. They keep pointers to the name and the text, which the call that takes them reads. */
MSTX_DETAIL_INLINE mstxArgument_t mstxInt(const char *name, int64_t value) {
    return mstxDetailArgument(name, MSTX_VALUE_SIGNED, (uint64_t)value);
}

MSTX_DETAIL_INLINE mstxArgument_t mstxUint(const char *name, uint64_t value) {
    return mstxDetailArgument(name, MSTX_VALUE_UNSIGNED, value);
}

MSTX_DETAIL_INLINE mstxArgument_t mstxFloat(const char *name, double value) {
    uint64_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return mstxDetailArgument(name, MSTX_VALUE_FLOAT, bits);
}

MSTX_DETAIL_INLINE mstxArgument_t mstxBool(const char *name, int value) {
    return mstxDetailArgument(name, MSTX_VALUE_BOOLEAN, value != 0);
}

MSTX_DETAIL_INLINE mstxArgument_t mstxText(const char *name, const char *text) {
    mstxArgument_t argument = mstxDetailArgument(name, MSTX_VALUE_TEXT, (uintptr_t)text);
    size_t bytes = text ? __builtin_strlen(text) : 0;
    argument.value.textBytes = bytes < UINT32_MAX ? (uint32_t)bytes : UINT32_MAX;
    return argument;
}

/** Stands for the last two parameters of the calls below, in C: MSTX_ARGS(mstxInt("batch", 32), ...). */
#define MSTX_ARGS(...) \
    (const mstxArgument_t[]){__VA_ARGS__}, sizeof((const mstxArgument_t[]){__VA_ARGS__}) / sizeof(mstxArgument_t)

/** mstxDomainMarkA with arguments. */
MSTX_DETAIL_INLINE void mstxMarkWith(mstxDomainHandle_t domain, const char *message, aclrtStream stream,
                                     const mstxArgument_t *arguments, size_t count) {
    MSTX_DETAIL_FIND("mstxCollectorMark", void,
                     (mstxDomainHandle_t, const char *, aclrtStream, const mstxArgument_t *, size_t), 0);
    if (call) call(domain, message, stream, arguments, count);
    /* Some tools have only the core functions, so the default domain uses those. */
    else if (domain) mstxDomainMarkA(domain, message, stream);
    else mstxMarkA(message, stream);
}

/** mstxDomainRangeStartA with arguments. */
MSTX_DETAIL_INLINE mstxRangeId mstxRangeStartWith(mstxDomainHandle_t domain, const char *message,
                                                  aclrtStream stream, const mstxArgument_t *arguments,
                                                  size_t count) {
    MSTX_DETAIL_FIND("mstxCollectorRangeStart", mstxRangeId,
                     (mstxDomainHandle_t, const char *, aclrtStream, const mstxArgument_t *, size_t), 0);
    if (call) return call(domain, message, stream, arguments, count);
    return domain ? mstxDomainRangeStartA(domain, message, stream) : mstxRangeStartA(message, stream);
}

/** mstxDomainRangeEnd, which adds to the range's arguments. */
MSTX_DETAIL_INLINE void mstxRangeEndWith(mstxDomainHandle_t domain, mstxRangeId id,
                                         const mstxArgument_t *arguments, size_t count) {
    MSTX_DETAIL_FIND("mstxCollectorRangeEnd", void,
                     (mstxDomainHandle_t, mstxRangeId, const mstxArgument_t *, size_t), 0);
    if (call) call(domain, id, arguments, count);
    else if (domain) mstxDomainRangeEnd(domain, id);
    else mstxRangeEnd(id);
}

/** Gives a counter its value from now on: mstxCounter(domain, mstxFloat("loss", 0.31)). Text counts as 0. */
MSTX_DETAIL_INLINE void mstxCounter(mstxDomainHandle_t domain, mstxArgument_t sample) {
    MSTX_DETAIL_FIND("mstxCollectorCounter", void, (mstxDomainHandle_t, const char *, size_t, mstxValue_t), 1);
    if (call) call(domain, sample.name, sample.nameBytes, sample.value);
}

/** Registers one allocation on device 0, under any tool. A null address is ignored. */
MSTX_DETAIL_INLINE void mstxMemAllocated(mstxDomainHandle_t domain, void *address, uint64_t bytes) {
    const mstxMemVirtualRangeDesc_t range = {0, address, bytes};
    mstxMemRegionHandle_t handle = NULL;
    const mstxMemRegionsRegisterBatch_t batch = {NULL, MSTX_MEM_TYPE_VIRTUAL_ADDRESS, 1, &range, &handle};
    if (address) mstxMemRegionsRegister(domain, &batch);
}

/** Unregisters the allocation that starts at `address`. Call it before the memory can be reused. */
MSTX_DETAIL_INLINE void mstxMemFreed(mstxDomainHandle_t domain, void *address) {
    const mstxMemRegionRef_t region = {MSTX_MEM_REGION_REF_TYPE_POINTER, {address}};
    const mstxMemRegionsUnregisterBatch_t batch = {1, &region};
    if (address) mstxMemRegionsUnregister(domain, &batch);
}

#endif
