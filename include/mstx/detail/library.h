/* Finding a tool's shared library, and symbols in it. Include ms_tools_ext.h, not this. */
#ifndef MSTX_DETAIL_LIBRARY_H
#define MSTX_DETAIL_LIBRARY_H

/* Declares a libc function under a private name. */
#define MSTX_DETAIL_LIBC(symbol) __asm__(symbol) __attribute__((__visibility__("default")))

/* None of these is the address of a function or of a thread. */
#define MSTX_DETAIL_NONE ((uintptr_t)0)
#define MSTX_DETAIL_UNTRIED ((uintptr_t)1)
#define MSTX_DETAIL_ATTACHED ((uintptr_t)2)

/* libc declares these only under _GNU_SOURCE, which a header is too late to define. */
extern char *mstxDetailSecureGetenv(const char *name) MSTX_DETAIL_LIBC("secure_getenv");
/* The second of the four pointers is the start of the shared object. */
extern int mstxDetailDladdr(const void *address, void **info) MSTX_DETAIL_LIBC("dladdr");

/* On failure the reason is left for dlerror. */
static inline mstxFuncPointer mstxDetailSymbol(void *library, const char *name) {
    void *address = dlsym(library, name);
    mstxFuncPointer function;
    __builtin_memcpy(&function, &address, sizeof function);
    return function;
}

/* A function of the tool itself, or 0. Another preloaded tool may have the name, but not our handles. */
static inline uintptr_t mstxDetailToolFunction(void *library, const char *name) {
    void *entry = dlsym(library, "InitInjectionMstx"), *function = dlsym(library, name), *tool[4], *owner[4];
    int isOwn = mstxDetailDladdr(entry, tool) && mstxDetailDladdr(function, owner) && tool[1] == owner[1];
    (void)dlerror();
    return isOwn ? (uintptr_t)function : MSTX_DETAIL_NONE;
}

/* Finds the tool that the environment names, else one that is already in the process. Stores a
 * handle for dlsym. `warn`, if given, hears why the environment's tool could not be used. */
static inline mstxInitInjectionFunc mstxDetailDiscover(void **library, void (*warn)(const char *reason)) {
    const char *path = mstxDetailSecureGetenv("MSTX_INJECTION_PATH");
    mstxFuncPointer entry;
    *library = NULL; /* RTLD_DEFAULT */
    if (path && *path) {
        *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
        if (!*library && warn) warn(dlerror());
    }
    entry = mstxDetailSymbol(*library, "InitInjectionMstx");
    if (!entry && *library && warn) warn(dlerror());
    /* The program must not find our failure in its own next dlerror. */
    (void)dlerror();
    return (mstxInitInjectionFunc)entry;
}

#endif
