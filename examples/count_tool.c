/* A tool that counts marks and ranges.
 *
 *   cc -O2 -Iinclude -shared -fPIC examples/count_tool.c -o libcount.so
 *   MSTX_INJECTION_PATH=$PWD/libcount.so ./pipeline
 */
#define MSTX_NO_IMPL
#include <mstx/ms_tools_ext.h>

#include <stdatomic.h>
#include <stdio.h>

static atomic_ulong marks, ranges;

static void mark(const char *message, aclrtStream stream) {
    (void)message, (void)stream;
    marks++;
}

static mstxRangeId start(const char *message, aclrtStream stream) {
    (void)message, (void)stream;
    return ++ranges;
}

static void domain_mark(mstxDomainHandle_t domain, const char *message, aclrtStream stream) {
    (void)domain;
    mark(message, stream);
}

static mstxRangeId domain_start(mstxDomainHandle_t domain, const char *message, aclrtStream stream) {
    (void)domain;
    return start(message, stream);
}

/* An older client may lack the module or the slot. */
static void fill(mstxGetModuleFuncTableFunc get, mstxFuncModule module, unsigned slot,
                 mstxFuncPointer function) {
    mstxFuncTable table;
    unsigned size;
    if (get(module, &table, &size) == MSTX_SUCCESS && slot < size && table[slot]) *table[slot] = function;
}

int InitInjectionMstx(mstxGetModuleFuncTableFunc get) {
    fill(get, MSTX_API_MODULE_CORE, MSTX_API_CORE_MARK_A, (mstxFuncPointer)mark);
    fill(get, MSTX_API_MODULE_CORE, MSTX_API_CORE_RANGE_START_A, (mstxFuncPointer)start);
    fill(get, MSTX_API_MODULE_CORE_DOMAIN, MSTX_API_CORE2_DOMAIN_MARK_A, (mstxFuncPointer)domain_mark);
    fill(get, MSTX_API_MODULE_CORE_DOMAIN, MSTX_API_CORE2_DOMAIN_RANGE_START_A, (mstxFuncPointer)domain_start);
    return MSTX_SUCCESS;
}

__attribute__((destructor)) static void report(void) {
    fprintf(stderr, "%lu marks, %lu ranges\n", atomic_load(&marks), atomic_load(&ranges));
}
