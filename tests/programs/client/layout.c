/* Compiles only if the header has the ABI's layouts, values and types. */
#include "ms_tools_ext.h"

#define CHECK(condition) _Static_assert(condition, #condition)
#define FIELD(type, field, offset, bytes) \
    CHECK(offsetof(struct type, field) == offset && sizeof(((type *)0)->field) == bytes)
#define IS(expression, type) CHECK(_Generic(expression, type: 1, default: 0))

CHECK(sizeof(mstxMemVirtualRangeDesc_t) == 24);
FIELD(mstxMemVirtualRangeDesc_t, deviceId, 0, 4);
FIELD(mstxMemVirtualRangeDesc_t, ptr, 8, 8);
FIELD(mstxMemVirtualRangeDesc_t, size, 16, 8);
CHECK(sizeof(mstxMemHeapDesc_t) == 16);
FIELD(mstxMemHeapDesc_t, usage, 0, 4);
FIELD(mstxMemHeapDesc_t, type, 4, 4);
FIELD(mstxMemHeapDesc_t, typeSpecificDesc, 8, 8);
CHECK(sizeof(mstxMemRegionsRegisterBatch_t) == 40);
FIELD(mstxMemRegionsRegisterBatch_t, heap, 0, 8);
FIELD(mstxMemRegionsRegisterBatch_t, regionType, 8, 4);
FIELD(mstxMemRegionsRegisterBatch_t, regionCount, 16, 8);
FIELD(mstxMemRegionsRegisterBatch_t, regionDescArray, 24, 8);
FIELD(mstxMemRegionsRegisterBatch_t, regionHandleArrayOut, 32, 8);
CHECK(sizeof(mstxMemRegionRef_t) == 16);
FIELD(mstxMemRegionRef_t, refType, 0, 4);
FIELD(mstxMemRegionRef_t, pointer, 8, 8);
FIELD(mstxMemRegionRef_t, handle, 8, 8);
CHECK(sizeof(mstxMemRegionsUnregisterBatch_t) == 16);
FIELD(mstxMemRegionsUnregisterBatch_t, refCount, 0, 8);
FIELD(mstxMemRegionsUnregisterBatch_t, refArray, 8, 8);
CHECK(sizeof(mstxMemPermissionsAssignRegionsDesc_t) == 24);
FIELD(mstxMemPermissionsAssignRegionsDesc_t, flags, 0, 4);
FIELD(mstxMemPermissionsAssignRegionsDesc_t, region, 8, 16);
CHECK(sizeof(mstxMemPermissionsAssignBatch_t) == 16);
FIELD(mstxMemPermissionsAssignBatch_t, regionCount, 0, 8);
FIELD(mstxMemPermissionsAssignBatch_t, regionDescArray, 8, 8);

CHECK(MSTX_SUCCESS == 0 && MSTX_FAIL == 1);
CHECK(MSTX_TOOL_INVALID_ID == 0 && MSTX_TOOL_MSPROF_ID == 0x1000 && MSTX_TOOL_MSOPPROF_ID == 0x1001);
CHECK(MSTX_TOOL_MSSANITIZER_ID == 0x1002 && MSTX_TOOL_MSLEAKS_ID == 0x1003 && MSTX_TOOL_COLLECTOR_ID == 0x2000);
CHECK(MSTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR == 0 && MSTX_MEM_TYPE_VIRTUAL_ADDRESS == 0);
CHECK(MSTX_MEM_REGION_REF_TYPE_POINTER == 0 && MSTX_MEM_REGION_REF_TYPE_HANDLE == 1);
CHECK(MSTX_MEM_PERMISSIONS_REGION_FLAGS_NONE == 0 && MSTX_MEM_PERMISSIONS_REGION_FLAGS_READ == 1);
CHECK(MSTX_MEM_PERMISSIONS_REGION_FLAGS_WRITE == 2 && MSTX_MEM_PERMISSIONS_REGION_FLAGS_SHARED == 4);

CHECK(MSTX_API_MODULE_INVALID == 0 && MSTX_API_MODULE_CORE == 1 && MSTX_API_MODULE_CORE_DOMAIN == 2);
CHECK(MSTX_API_MODULE_CORE_MEM == 3 && MSTX_API_MODULE_SIZE == 4 && MSTX_API_MODULE_FORCE_INT == 0x7fffffff);
CHECK(MSTX_API_CORE_INVALID == 0 && MSTX_API_CORE_MARK_A == 1 && MSTX_API_CORE_RANGE_START_A == 2);
CHECK(MSTX_API_CORE_RANGE_END == 3 && MSTX_API_CORE_GET_TOOL_ID == 4 && MSTX_API_CORE_SIZE == 5);
CHECK(MSTX_API_CORE2_INVALID == 0 && MSTX_API_CORE2_DOMAIN_CREATE_A == 1 && MSTX_API_CORE2_DOMAIN_DESTROY == 2);
CHECK(MSTX_API_CORE2_DOMAIN_MARK_A == 3 && MSTX_API_CORE2_DOMAIN_RANGE_START_A == 4);
CHECK(MSTX_API_CORE2_DOMAIN_RANGE_END == 5 && MSTX_API_CORE2_SIZE == 6);
CHECK(MSTX_API_CORE_MEM_INVALID == 0 && MSTX_API_CORE_MEMHEAP_REGISTER == 1);
CHECK(MSTX_API_CORE_MEMHEAP_UNREGISTER == 2 && MSTX_API_CORE_MEM_REGIONS_REGISTER == 3);
CHECK(MSTX_API_CORE_MEM_REGIONS_UNREGISTER == 4 && MSTX_API_CORE_MEM_PERMISSIONS_ASSIGN == 5);
CHECK(MSTX_API_CORE_MEM_SIZE == 6 && MSTX_API_CORE_MEM_FORCE_INT == 0x7fffffff);
CHECK(MSTX_API_CORE_FORCE_INT == 0x7fffffff && MSTX_API_CORE2_FORCE_INT == 0x7fffffff);
CHECK(sizeof(enum mstxFuncModule) == 4 && sizeof(enum mstxImplCoreFuncId) == 4);
CHECK(sizeof(mstxImplCoreDomainFuncId) == 4 && sizeof(mstxImplCoreMemFuncId) == 4);

/* Common words are still the program's to use. */
enum { link, pipe, pause, poll, read, write };

/* CANN repeats this typedef, and tools complete these structs. */
typedef void *aclrtStream;
struct mstxDomainRegistration_st { int mine; };
struct mstxMemHeap_st { int mine; };
struct mstxMemRegion_st { int mine; };
IS((mstxDomainRegistration_t *)0, mstxDomainHandle_t);
IS((struct mstxDomainRegistration_st *)0, mstxDomainHandle_t);
IS((struct mstxMemHeap_st *)0, mstxMemHeapHandle_t);
IS((struct mstxMemRegion_st *)0, mstxMemRegionHandle_t);
IS((mstxRangeId)0, uint64_t);
IS((mstxFuncTable)0, void (***)(void));
IS((mstxInitInjectionFunc)0, int (*)(int (*)(mstxFuncModule, mstxFuncTable *, unsigned *)));

#define TYPED(function) IS(&function, function##Func)
TYPED(mstxMarkA);
TYPED(mstxRangeStartA);
TYPED(mstxRangeEnd);
TYPED(mstxGetToolId);
TYPED(mstxDomainCreateA);
TYPED(mstxDomainDestroy);
TYPED(mstxDomainMarkA);
TYPED(mstxDomainRangeStartA);
TYPED(mstxDomainRangeEnd);
TYPED(mstxMemHeapRegister);
TYPED(mstxMemHeapUnregister);
TYPED(mstxMemRegionsRegister);
TYPED(mstxMemRegionsUnregister);
TYPED(mstxMemPermissionsAssign);
