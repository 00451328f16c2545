/* MSTX_NO_IMPL: pausing without the library's help. Include ms_tools_ext.h, not this.
 *
 * The library exports only the 14 functions, so this finds the tool as the library does. It keeps
 * no state, and leaves no code in a file that never pauses. */
#ifndef MSTX_DETAIL_DECLARED_H
#define MSTX_DETAIL_DECLARED_H

#include "library.h"

static inline int mstxDetailNoTable(mstxFuncModule module, mstxFuncTable *table, unsigned *size) {
    (void)module;
    (void)table;
    (void)size;
    return MSTX_FAIL;
}

static inline void mstxDetailCallCollector(const char *name) {
    int savedErrno = errno;
    void *library;
    mstxInitInjectionFunc initialise = mstxDetailDiscover(&library, NULL);
    mstxFuncPointer call = initialise ? mstxDetailSymbol(library, name) : NULL;
    (void)dlerror();
    /* The program may not have made a call yet, so attach, as a client that has no tables. */
    if (call && initialise(mstxDetailNoTable) == MSTX_SUCCESS) call();
    errno = savedErrno;
}

#endif
