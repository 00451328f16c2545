/* The msTX types and functions. Include ms_tools_ext.h, not this.
 * Generated from the Rust source: MSTX_UPDATE_HEADER=1 cargo test -p mstx-c */

#ifndef MSTX_DETAIL_ABI_H
#define MSTX_DETAIL_ABI_H

/**
 * The call succeeded.
 */
#define MSTX_SUCCESS 0

/**
 * The call failed.
 */
#define MSTX_FAIL 1

/**
 * No tool is attached, or the tool does not say which it is.
 */
#define MSTX_TOOL_INVALID_ID 0

/**
 * Huawei's msprof.
 */
#define MSTX_TOOL_MSPROF_ID 4096

/**
 * Huawei's operator profiler.
 */
#define MSTX_TOOL_MSOPPROF_ID 4097

/**
 * Huawei's msSanitizer.
 */
#define MSTX_TOOL_MSSANITIZER_ID 4098

/**
 * Huawei's msLeaks.
 */
#define MSTX_TOOL_MSLEAKS_ID 4099

/**
 * The collector behind `mstx collect`.
 */
#define MSTX_TOOL_COLLECTOR_ID 8192

/**
 * The region may not be accessed.
 */
#define MSTX_MEM_PERMISSIONS_REGION_FLAGS_NONE 0

/**
 * The region may be read.
 */
#define MSTX_MEM_PERMISSIONS_REGION_FLAGS_READ 1

/**
 * The region may be written.
 */
#define MSTX_MEM_PERMISSIONS_REGION_FLAGS_WRITE 2

/**
 * The region is shared between devices.
 */
#define MSTX_MEM_PERMISSIONS_REGION_FLAGS_SHARED 4

/**
 * The bits are an `int64_t`.
 */
#define MSTX_VALUE_SIGNED 0

/**
 * The bits are a `uint64_t`.
 */
#define MSTX_VALUE_UNSIGNED 1

/**
 * The bits are a `double`.
 */
#define MSTX_VALUE_FLOAT 2

/**
 * The bits are 0 for false.
 */
#define MSTX_VALUE_BOOLEAN 3

/**
 * The bits are the address of a text, which needs no NUL.
 */
#define MSTX_VALUE_TEXT 4

/**
 * What a heap is for.
 */
typedef enum mstxMemHeapUsageType {
    /**
     * The program carves regions out of it.
     */
    MSTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR = 0,
} mstxMemHeapUsageType;

/**
 * How memory is described.
 */
typedef enum mstxMemType {
    /**
     * By `mstxMemVirtualRangeDesc_t`.
     */
    MSTX_MEM_TYPE_VIRTUAL_ADDRESS = 0,
} mstxMemType;

/**
 * Which member of a `mstxMemRegionRef_t` is set.
 */
typedef enum mstxMemRegionRefType {
    /**
     * `pointer`
     */
    MSTX_MEM_REGION_REF_TYPE_POINTER = 0,
    /**
     * `handle`
     */
    MSTX_MEM_REGION_REF_TYPE_HANDLE = 1,
} mstxMemRegionRefType;

/**
 * The slots of `MSTX_API_MODULE_CORE`.
 */
typedef enum mstxImplCoreFuncId {
    /**
     * Never used.
     */
    MSTX_API_CORE_INVALID = 0,
    /**
     * `mstxMarkA`
     */
    MSTX_API_CORE_MARK_A = 1,
    /**
     * `mstxRangeStartA`
     */
    MSTX_API_CORE_RANGE_START_A = 2,
    /**
     * `mstxRangeEnd`
     */
    MSTX_API_CORE_RANGE_END = 3,
    /**
     * `mstxGetToolId`
     */
    MSTX_API_CORE_GET_TOOL_ID = 4,
    /**
     * One more than the last.
     */
    MSTX_API_CORE_SIZE = 5,
    /**
     * Keeps the enum 4 bytes wide.
     */
    MSTX_API_CORE_FORCE_INT = 2147483647,
} mstxImplCoreFuncId;

/**
 * The slots of `MSTX_API_MODULE_CORE_DOMAIN`.
 */
typedef enum mstxImplCoreDomainFuncId {
    /**
     * Never used.
     */
    MSTX_API_CORE2_INVALID = 0,
    /**
     * `mstxDomainCreateA`
     */
    MSTX_API_CORE2_DOMAIN_CREATE_A = 1,
    /**
     * `mstxDomainDestroy`
     */
    MSTX_API_CORE2_DOMAIN_DESTROY = 2,
    /**
     * `mstxDomainMarkA`
     */
    MSTX_API_CORE2_DOMAIN_MARK_A = 3,
    /**
     * `mstxDomainRangeStartA`
     */
    MSTX_API_CORE2_DOMAIN_RANGE_START_A = 4,
    /**
     * `mstxDomainRangeEnd`
     */
    MSTX_API_CORE2_DOMAIN_RANGE_END = 5,
    /**
     * One more than the last.
     */
    MSTX_API_CORE2_SIZE = 6,
    /**
     * Keeps the enum 4 bytes wide.
     */
    MSTX_API_CORE2_FORCE_INT = 2147483647,
} mstxImplCoreDomainFuncId;

/**
 * The slots of `MSTX_API_MODULE_CORE_MEM`.
 */
typedef enum mstxImplCoreMemFuncId {
    /**
     * Never used.
     */
    MSTX_API_CORE_MEM_INVALID = 0,
    /**
     * `mstxMemHeapRegister`
     */
    MSTX_API_CORE_MEMHEAP_REGISTER = 1,
    /**
     * `mstxMemHeapUnregister`
     */
    MSTX_API_CORE_MEMHEAP_UNREGISTER = 2,
    /**
     * `mstxMemRegionsRegister`
     */
    MSTX_API_CORE_MEM_REGIONS_REGISTER = 3,
    /**
     * `mstxMemRegionsUnregister`
     */
    MSTX_API_CORE_MEM_REGIONS_UNREGISTER = 4,
    /**
     * `mstxMemPermissionsAssign`
     */
    MSTX_API_CORE_MEM_PERMISSIONS_ASSIGN = 5,
    /**
     * One more than the last.
     */
    MSTX_API_CORE_MEM_SIZE = 6,
    /**
     * Keeps the enum 4 bytes wide.
     */
    MSTX_API_CORE_MEM_FORCE_INT = 2147483647,
} mstxImplCoreMemFuncId;

/**
 * A group of functions that has its own table.
 */
typedef enum mstxFuncModule {
    /**
     * Never used.
     */
    MSTX_API_MODULE_INVALID = 0,
    /**
     * Marks, ranges and the tool id.
     */
    MSTX_API_MODULE_CORE = 1,
    /**
     * Domains.
     */
    MSTX_API_MODULE_CORE_DOMAIN = 2,
    /**
     * Heaps and regions.
     */
    MSTX_API_MODULE_CORE_MEM = 3,
    /**
     * One more than the last.
     */
    MSTX_API_MODULE_SIZE = 4,
    /**
     * Keeps the enum 4 bytes wide.
     */
    MSTX_API_MODULE_FORCE_INT = 2147483647,
} mstxFuncModule;

/**
 * What a domain handle points to. Each tool defines it for itself.
 */
typedef struct mstxDomainRegistration_st mstxDomainRegistration_st;

/**
 * What a heap handle points to. Each tool defines it for itself.
 */
typedef struct mstxMemHeap_st mstxMemHeap_st;

/**
 * What a region handle points to. Each tool defines it for itself.
 */
typedef struct mstxMemRegion_st mstxMemRegion_st;

/**
 * A device stream, or null for the host alone.
 */
typedef void *aclrtStream;

/**
 * Names an open range. The tool chooses it; it is 0 when there is no tool.
 */
typedef uint64_t mstxRangeId;

/**
 * The typedef of `mstxDomainRegistration_st`.
 */
typedef struct mstxDomainRegistration_st mstxDomainRegistration_t;

/**
 * A named group of events. Null is the default domain.
 */
typedef mstxDomainRegistration_t *mstxDomainHandle_t;

/**
 * The typedef of `mstxMemHeap_st`.
 */
typedef struct mstxMemHeap_st mstxMemHeap_t;

/**
 * A registered memory pool.
 */
typedef mstxMemHeap_t *mstxMemHeapHandle_t;

/**
 * A heap to register.
 */
typedef struct mstxMemHeapDesc_t {
    /**
     * What the heap is for.
     */
    enum mstxMemHeapUsageType usage;
    /**
     * What `typeSpecificDesc` points to.
     */
    enum mstxMemType type;
    /**
     * One `mstxMemVirtualRangeDesc_t`.
     */
    const void *typeSpecificDesc;
} mstxMemHeapDesc_t;

/**
 * The typedef of `mstxMemRegion_st`.
 */
typedef struct mstxMemRegion_st mstxMemRegion_t;

/**
 * A registered allocation.
 */
typedef mstxMemRegion_t *mstxMemRegionHandle_t;

/**
 * Regions to register.
 */
typedef struct mstxMemRegionsRegisterBatch_t {
    /**
     * The heap that holds them, or null.
     */
    mstxMemHeapHandle_t heap;
    /**
     * What `regionDescArray` holds.
     */
    enum mstxMemType regionType;
    /**
     * The length of both arrays.
     */
    size_t regionCount;
    /**
     * An array of `mstxMemVirtualRangeDesc_t`.
     */
    const void *regionDescArray;
    /**
     * Where the tool writes a handle for each region, or null.
     */
    mstxMemRegionHandle_t *regionHandleArrayOut;
} mstxMemRegionsRegisterBatch_t;

/**
 * Names a region by its first address or by its handle.
 */
typedef struct mstxMemRegionRef_t {
    /**
     * Which member of the union is set.
     */
    enum mstxMemRegionRefType refType;
    /**
     * The address or the handle.
     */
    union {
        const void *pointer;
        mstxMemRegionHandle_t handle;
    };
} mstxMemRegionRef_t;

/**
 * Regions to unregister.
 */
typedef struct mstxMemRegionsUnregisterBatch_t {
    /**
     * The length of `refArray`.
     */
    size_t refCount;
    /**
     * The regions.
     */
    const struct mstxMemRegionRef_t *refArray;
} mstxMemRegionsUnregisterBatch_t;

/**
 * New permissions for one region.
 */
typedef struct mstxMemPermissionsAssignRegionsDesc_t {
    /**
     * A union of the `MSTX_MEM_PERMISSIONS_REGION_FLAGS_` bits.
     */
    uint32_t flags;
    /**
     * The region.
     */
    struct mstxMemRegionRef_t region;
} mstxMemPermissionsAssignRegionsDesc_t;

/**
 * Permissions to assign.
 */
typedef struct mstxMemPermissionsAssignBatch_t {
    /**
     * The length of `regionDescArray`.
     */
    size_t regionCount;
    /**
     * The regions and their permissions.
     */
    const struct mstxMemPermissionsAssignRegionsDesc_t *regionDescArray;
} mstxMemPermissionsAssignBatch_t;

/**
 * A span of addresses on one device.
 */
typedef struct mstxMemVirtualRangeDesc_t {
    /**
     * The device that holds the memory.
     */
    uint32_t deviceId;
    /**
     * The first address.
     */
    const void *ptr;
    /**
     * The length in bytes.
     */
    uint64_t size;
} mstxMemVirtualRangeDesc_t;

/**
 * The value of an argument or a counter.
 */
typedef struct mstxValue_t {
    /**
     * One of the `MSTX_VALUE` constants.
     */
    uint32_t kind;
    /**
     * The length of a text.
     */
    uint32_t textBytes;
    /**
     * What `kind` says.
     */
    uint64_t bits;
} mstxValue_t;

/**
 * A named value on a mark or a range.
 */
typedef struct mstxArgument_t {
    /**
     * It needs no NUL.
     */
    const char *name;
    /**
     * The length of the name.
     */
    size_t nameBytes;
    /**
     * Its value.
     */
    struct mstxValue_t value;
} mstxArgument_t;

/**
 * Names a task: work on which ranges nest, wherever it runs. 0 is the thread itself.
 */
typedef uint64_t mstxTaskId;

/**
 * Any function. Cast it to the slot's own type before calling it.
 */
typedef void (*mstxFuncPointer)(void);

/**
 * `table[slot]` is the address at which a tool stores its function for that slot.
 */
typedef mstxFuncPointer **mstxFuncTable;

/**
 * Gives a module's table and its size, or returns `MSTX_FAIL` if the client lacks that module.
 */
typedef int (*mstxGetModuleFuncTableFunc)(enum mstxFuncModule module, mstxFuncTable *table, unsigned int *size);

/**
 * The type of a tool's `InitInjectionMstx`, which returns `MSTX_SUCCESS` to attach.
 */
typedef int (*mstxInitInjectionFunc)(mstxGetModuleFuncTableFunc getTable);

/**
 * A tool's `mstxMarkA`.
 */
typedef void (*mstxMarkAFunc)(const char *message, aclrtStream stream);

/**
 * A tool's `mstxRangeStartA`.
 */
typedef mstxRangeId (*mstxRangeStartAFunc)(const char *message, aclrtStream stream);

/**
 * A tool's `mstxRangeEnd`.
 */
typedef void (*mstxRangeEndFunc)(mstxRangeId id);

/**
 * A tool's `mstxGetToolId`.
 */
typedef void (*mstxGetToolIdFunc)(uint64_t *id);

/**
 * A tool's `mstxDomainCreateA`.
 */
typedef mstxDomainHandle_t (*mstxDomainCreateAFunc)(const char *name);

/**
 * A tool's `mstxDomainDestroy`.
 */
typedef void (*mstxDomainDestroyFunc)(mstxDomainHandle_t domain);

/**
 * A tool's `mstxDomainMarkA`.
 */
typedef void (*mstxDomainMarkAFunc)(mstxDomainHandle_t domain, const char *message, aclrtStream stream);

/**
 * A tool's `mstxDomainRangeStartA`.
 */
typedef mstxRangeId (*mstxDomainRangeStartAFunc)(mstxDomainHandle_t domain,
                                                 const char *message,
                                                 aclrtStream stream);

/**
 * A tool's `mstxDomainRangeEnd`.
 */
typedef void (*mstxDomainRangeEndFunc)(mstxDomainHandle_t domain, mstxRangeId id);

/**
 * A tool's `mstxMemHeapRegister`.
 */
typedef mstxMemHeapHandle_t (*mstxMemHeapRegisterFunc)(mstxDomainHandle_t domain,
                                                       const struct mstxMemHeapDesc_t *desc);

/**
 * A tool's `mstxMemHeapUnregister`.
 */
typedef void (*mstxMemHeapUnregisterFunc)(mstxDomainHandle_t domain, mstxMemHeapHandle_t heap);

/**
 * A tool's `mstxMemRegionsRegister`.
 */
typedef void (*mstxMemRegionsRegisterFunc)(mstxDomainHandle_t domain,
                                           const struct mstxMemRegionsRegisterBatch_t *batch);

/**
 * A tool's `mstxMemRegionsUnregister`.
 */
typedef void (*mstxMemRegionsUnregisterFunc)(mstxDomainHandle_t domain,
                                             const struct mstxMemRegionsUnregisterBatch_t *batch);

/**
 * A tool's `mstxMemPermissionsAssign`.
 */
typedef void (*mstxMemPermissionsAssignFunc)(mstxDomainHandle_t domain,
                                             const struct mstxMemPermissionsAssignBatch_t *batch);

/**
 * A task has no parent.
 */
#define MSTX_PARENT_NONE 0

/**
 * A task's parent is the innermost range of the caller's own task or thread.
 */
#define MSTX_PARENT_CURRENT 18446744073709551615ull

/**
 * Marks an instant. The message is read during the call; the stream may be null.
 */
MSTX_DETAIL_API void mstxMarkA(const char *message, aclrtStream stream);

/**
 * Starts a range, and returns the id that ends it.
 */
MSTX_DETAIL_API mstxRangeId mstxRangeStartA(const char *message, aclrtStream stream);

/**
 * Ends a range, from any thread and in any order.
 */
MSTX_DETAIL_API void mstxRangeEnd(mstxRangeId id);

/**
 * Stores the id of the attached tool, or 0 if there is none. Does nothing if `id` is null.
 */
MSTX_DETAIL_API void mstxGetToolId(uint64_t *id);

/**
 * Returns the domain of that name, or null if there is no tool.
 */
MSTX_DETAIL_API mstxDomainHandle_t mstxDomainCreateA(const char *name);

/**
 * Destroys a domain. Its handle is not valid afterwards.
 */
MSTX_DETAIL_API void mstxDomainDestroy(mstxDomainHandle_t domain);

/**
 * Marks an instant in a domain.
 */
MSTX_DETAIL_API void mstxDomainMarkA(mstxDomainHandle_t domain, const char *message, aclrtStream stream);

/**
 * Starts a range in a domain, and returns the id that ends it.
 */
MSTX_DETAIL_API
mstxRangeId mstxDomainRangeStartA(mstxDomainHandle_t domain,
                                  const char *message,
                                  aclrtStream stream);

/**
 * Ends a range in a domain, from any thread and in any order.
 */
MSTX_DETAIL_API void mstxDomainRangeEnd(mstxDomainHandle_t domain, mstxRangeId id);

/**
 * Registers a memory pool, and returns its handle, or null if there is no tool.
 */
MSTX_DETAIL_API
mstxMemHeapHandle_t mstxMemHeapRegister(mstxDomainHandle_t domain,
                                        const struct mstxMemHeapDesc_t *desc);

/**
 * Unregisters a memory pool and the regions in it.
 */
MSTX_DETAIL_API void mstxMemHeapUnregister(mstxDomainHandle_t domain, mstxMemHeapHandle_t heap);

/**
 * Registers allocations. If there is no tool, no handle is written.
 */
MSTX_DETAIL_API
void mstxMemRegionsRegister(mstxDomainHandle_t domain,
                            const struct mstxMemRegionsRegisterBatch_t *batch);

/**
 * Unregisters allocations, by handle or by first address.
 */
MSTX_DETAIL_API
void mstxMemRegionsUnregister(mstxDomainHandle_t domain,
                              const struct mstxMemRegionsUnregisterBatch_t *batch);

/**
 * Declares how regions may be accessed.
 */
MSTX_DETAIL_API
void mstxMemPermissionsAssign(mstxDomainHandle_t domain,
                              const struct mstxMemPermissionsAssignBatch_t *batch);

#endif  /* MSTX_DETAIL_ABI_H */
