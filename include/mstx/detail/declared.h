/* MSTX_NO_IMPL: reaching the collector without the library's help. Include ms_tools_ext.h, not this.
 *
 * The library exports only the 14 functions, so this finds the tool as the library does. It leaves
 * no code in a file that uses none of extensions.h. */
#ifndef MSTX_DETAIL_DECLARED_H
#define MSTX_DETAIL_DECLARED_H

#include "library.h"

static inline int mstxDetailNoTable(mstxFuncModule module, mstxFuncTable *table, unsigned *size) {
    (void)module;
    (void)table;
    (void)size;
    return MSTX_FAIL;
}

/* The collector's function, or NONE, or UNTRIED for a call from inside this search. */
static inline __attribute__((__cold__)) uintptr_t mstxDetailFindInCollector(const char *name, int isEvent) {
    /* The loader calls malloc, whose wrapper may call us. The address of errno names a thread. */
    static int *searcher;
    int savedErrno = errno;
    void *library;
    mstxInitInjectionFunc initialise;
    uintptr_t function;
    (void)isEvent;
    if (__atomic_exchange_n(&searcher, &errno, __ATOMIC_RELAXED) == &errno) return MSTX_DETAIL_UNTRIED;
    initialise = mstxDetailDiscover(&library, NULL);
    function = initialise ? mstxDetailToolFunction(library, name) : MSTX_DETAIL_NONE;
    /* The program may not have made a call yet, so attach, as a client that has no tables. */
    if (function && initialise(mstxDetailNoTable) != MSTX_SUCCESS) function = MSTX_DETAIL_NONE;
    __atomic_store_n(&searcher, (int *)NULL, __ATOMIC_RELAXED);
    errno = savedErrno;
    return function;
}

#endif
