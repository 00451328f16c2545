/* The header-only client: it attaches a tool exactly once, without ever hanging. Include
 * ms_tools_ext.h, not this. The Rust client in mstx-sys follows the same steps. */
#ifndef MSTX_DETAIL_LOADER_H
#define MSTX_DETAIL_LOADER_H

#include "library.h"

/* Including <unistd.h> would take names such as `link`, `pipe` and `pause` from the program. */
extern int mstxDetailGetpid(void) MSTX_DETAIL_LIBC("getpid");
extern int mstxDetailPoll(void *files, unsigned long count, int milliseconds) MSTX_DETAIL_LIBC("poll");
extern long mstxDetailWrite(int file, const void *bytes, size_t count) MSTX_DETAIL_LIBC("write");
/* What pthread_atfork calls. That needs libpthread before glibc 2.28. */
extern int mstxDetailRegisterAtfork(void (*before)(void), void (*parent)(void), void (*child)(void), void *module)
    MSTX_DETAIL_LIBC("__register_atfork") __attribute__((__weak__));
extern void *mstxDetailModule __asm__("__dso_handle") __attribute__((__visibility__("hidden")));

enum {
    MSTX_DETAIL_FUNCTIONS = 14,
    /* The initialising thread may itself be waiting for the waiter: to join it, or for the
     * loader's lock. Past this limit, calls do nothing until initialisation ends. */
    MSTX_DETAIL_WAIT_LIMIT_MS = 5000,
    /* A fork waits this long for the tool to be loaded. It may hold a lock that loading needs. */
    MSTX_DETAIL_FORK_WAIT_LIMIT_MS = 1000
};

/* How far the initialising thread has got. A child that it is left out of can start again unless
 * the tool is half loaded, or may hold locks, which the collector never does. */
enum { MSTX_DETAIL_RESTARTABLE, MSTX_DETAIL_ABOUT_TO_LOAD, MSTX_DETAIL_LOADING, MSTX_DETAIL_IN_OTHER_TOOL };

struct mstxDetailClient {
    /* UNTRIED, and then NONE or the tool's function; by module, then by slot. */
    uintptr_t live[MSTX_DETAIL_FUNCTIONS];
    /* One of the three constants, or the pthread_t of the initialising thread. */
    uintptr_t state;
    int initialisingProcess;
    int phase;
    int waitExpired;
    uint64_t missedEvents;
    void *library;
    /* What the tool writes. It goes live only once the tool has accepted. */
    mstxFuncPointer staged[MSTX_DETAIL_FUNCTIONS];
    mstxFuncPointer *tables[3][MSTX_API_CORE_MEM_SIZE + 1];
};

/* Weak, so that all files of a module share it; hidden, so that modules do not. The number
 * changes with the layout, since objects built with different headers may be linked together. */
extern struct mstxDetailClient mstxDetailClient2 __attribute__((__weak__, __visibility__("hidden")));
struct mstxDetailClient mstxDetailClient2 = {
    {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, MSTX_DETAIL_UNTRIED, 0, 0, 0, 0, NULL, {NULL}, {{NULL}}};

static inline int mstxDetailGetTable(mstxFuncModule module, mstxFuncTable *table, unsigned *size) {
    const unsigned sizes[] = {MSTX_API_CORE_SIZE, MSTX_API_CORE2_SIZE, MSTX_API_CORE_MEM_SIZE};
    const unsigned firstFunctions[] = {0, 4, 9};
    unsigned index = (unsigned)module - (unsigned)MSTX_API_MODULE_CORE, slot;
    if (index >= 3 || !table || !size) return MSTX_FAIL;
    *table = mstxDetailClient2.tables[index];
    *size = sizes[index];
    for (slot = 1; slot < sizes[index]; slot++) {
        (*table)[slot] = &mstxDetailClient2.staged[firstFunctions[index] + slot - 1];
    }
    return MSTX_SUCCESS;
}

/* One line in one write, with no stdio lock that a fork could have left held. */
static inline void mstxDetailWarn(const char *reason) {
    char line[1024] = "mstx: cannot load the tool in MSTX_INJECTION_PATH (correct or unset it): ";
    size_t length = __builtin_strlen(line);
    for (; reason && *reason && length < sizeof line - 1; reason++) {
        line[length++] = (unsigned char)*reason < ' ' || *reason == 0x7f ? '?' : *reason;
    }
    line[length++] = '\n';
    mstxDetailWrite(2, line, length);
}

static inline void mstxDetailFinish(int accepted) {
    struct mstxDetailClient *client = &mstxDetailClient2;
    unsigned index;
    for (index = 0; index < MSTX_DETAIL_FUNCTIONS; index++) {
        uintptr_t function = accepted ? (uintptr_t)client->staged[index] : MSTX_DETAIL_NONE;
        __atomic_store_n(&client->live[index], function, __ATOMIC_RELEASE);
    }
    __atomic_store_n(&client->state, accepted ? MSTX_DETAIL_ATTACHED : MSTX_DETAIL_NONE, __ATOMIC_RELEASE);
}

/* Lets the collector report the events that came too early for it. */
static inline void mstxDetailReportMissed(void) {
    uint64_t missed = __atomic_exchange_n(&mstxDetailClient2.missedEvents, 0, __ATOMIC_ACQ_REL);
    if (missed) {
        int savedErrno = errno;
        mstxFuncPointer report = mstxDetailSymbol(mstxDetailClient2.library, "mstxCollectorCountDropped");
        (void)dlerror();
        if (report) ((void (*)(uint64_t))report)(missed);
        errno = savedErrno;
    }
}

/* Keeps forks out of dlopen, since a child could never finish loading the library. */
static inline void mstxDetailBeforeFork(void) {
    struct mstxDetailClient *client = &mstxDetailClient2;
    int savedErrno = errno, waitedMs;
    for (waitedMs = 0; waitedMs < MSTX_DETAIL_FORK_WAIT_LIMIT_MS; waitedMs++) {
        int phase = __atomic_load_n(&client->phase, __ATOMIC_ACQUIRE);
        if (phase != MSTX_DETAIL_ABOUT_TO_LOAD && phase != MSTX_DETAIL_LOADING) break;
        if (__atomic_load_n(&client->state, __ATOMIC_ACQUIRE) == (uintptr_t)pthread_self()) break;
        if (__atomic_load_n(&client->initialisingProcess, __ATOMIC_RELAXED) != mstxDetailGetpid()) break;
        mstxDetailPoll(NULL, 0, 1);
    }
    errno = savedErrno;
}

static inline void mstxDetailAttach(void) {
    struct mstxDetailClient *client = &mstxDetailClient2;
    mstxInitInjectionFunc initialise;
    int accepted, phase = MSTX_DETAIL_RESTARTABLE;
    if (mstxDetailSecureGetenv("MSTX_INJECTION_PATH")) {
        __atomic_store_n(&client->phase, MSTX_DETAIL_ABOUT_TO_LOAD, __ATOMIC_RELEASE);
        if (mstxDetailRegisterAtfork) {
            mstxDetailRegisterAtfork(mstxDetailBeforeFork, NULL, NULL, &mstxDetailModule);
        }
        __atomic_store_n(&client->phase, MSTX_DETAIL_LOADING, __ATOMIC_RELEASE);
    }
    initialise = mstxDetailDiscover(&client->library, mstxDetailWarn);
    if (initialise && !mstxDetailSymbol(client->library, "mstxCollectorPause")) {
        phase = MSTX_DETAIL_IN_OTHER_TOOL;
        (void)dlerror();
    }
    __atomic_store_n(&client->phase, phase, __ATOMIC_RELEASE);
    accepted = initialise && initialise(mstxDetailGetTable) == MSTX_SUCCESS;
    mstxDetailFinish(accepted);
    if (accepted) mstxDetailReportMissed();
}

/* Looks for a tool, or waits for the thread that does. Tells whether one is attached. */
static inline int mstxDetailSettle(void) {
    struct mstxDetailClient *client = &mstxDetailClient2;
    const uintptr_t self = (uintptr_t)pthread_self();
    int savedErrno = errno, waitedMs = 0;
    uintptr_t state;
    for (;;) {
        state = __atomic_load_n(&client->state, __ATOMIC_ACQUIRE);
        if (state == MSTX_DETAIL_NONE || state == MSTX_DETAIL_ATTACHED) break;
        if (state == MSTX_DETAIL_UNTRIED) {
            /* Stored first, so that no fork can see an owner without its process. */
            __atomic_store_n(&client->initialisingProcess, mstxDetailGetpid(), __ATOMIC_RELAXED);
            if (__atomic_compare_exchange_n(&client->state, &state, self, 0, __ATOMIC_ACQ_REL,
                                            __ATOMIC_ACQUIRE)) {
                mstxDetailAttach();
            }
        } else if (__atomic_load_n(&client->initialisingProcess, __ATOMIC_RELAXED) != mstxDetailGetpid()) {
            /* A fork left the initialising thread behind. */
            if (__atomic_load_n(&client->phase, __ATOMIC_ACQUIRE) <= MSTX_DETAIL_ABOUT_TO_LOAD) {
                __atomic_compare_exchange_n(&client->state, &state, MSTX_DETAIL_UNTRIED, 0, __ATOMIC_ACQ_REL,
                                            __ATOMIC_ACQUIRE);
            } else {
                __atomic_store_n(&client->phase, MSTX_DETAIL_IN_OTHER_TOOL, __ATOMIC_RELEASE);
                mstxDetailFinish(0);
            }
        } else if (state == self || __atomic_load_n(&client->waitExpired, __ATOMIC_RELAXED)) {
            /* If the state is this thread, the call comes from inside initialisation. */
            break;
        } else if (waitedMs++ == MSTX_DETAIL_WAIT_LIMIT_MS) {
            __atomic_store_n(&client->waitExpired, 1, __ATOMIC_RELAXED);
        } else {
            mstxDetailPoll(NULL, 0, 1);
        }
    }
    errno = savedErrno;
    return state == MSTX_DETAIL_ATTACHED;
}

static inline void mstxDetailCountMissed(void) {
    __atomic_fetch_add(&mstxDetailClient2.missedEvents, 1, __ATOMIC_ACQ_REL);
    /* Attaching may have ended, and made its report, since this thread gave up waiting. */
    if (__atomic_load_n(&mstxDetailClient2.state, __ATOMIC_ACQUIRE) == MSTX_DETAIL_ATTACHED) {
        mstxDetailReportMissed();
    }
}

static __attribute__((__noinline__, __cold__, __unused__)) uintptr_t mstxDetailFirstCall(unsigned index) {
    if (mstxDetailSettle()) return __atomic_load_n(&mstxDetailClient2.live[index], __ATOMIC_ACQUIRE);
    /* Asking for the tool's id, and creating or destroying a domain, are not events. */
    if (index < 3 || index > 5) mstxDetailCountMissed();
    return MSTX_DETAIL_NONE;
}

/* The tool's function, or 0. With no tool this is one load and one branch. */
static inline __attribute__((__always_inline__)) uintptr_t mstxDetailFunction(unsigned index) {
    uintptr_t function = __atomic_load_n(&mstxDetailClient2.live[index], __ATOMIC_ACQUIRE);
    if (__builtin_expect(function == MSTX_DETAIL_NONE, 1)) return MSTX_DETAIL_NONE;
    /* Keeps the compiler from testing for UNTRIED first. */
    __asm__ __volatile__("" : "+r"(function));
    if (function == MSTX_DETAIL_NONE) __builtin_unreachable();
    return __builtin_expect(function != MSTX_DETAIL_UNTRIED, 1) ? function : mstxDetailFirstCall(index);
}

/* The collector's function, or NONE, or UNTRIED while the tool is being attached. */
static inline __attribute__((__cold__)) uintptr_t mstxDetailFindInCollector(const char *name, int isEvent) {
    /* A failed lookup calls malloc, whose wrapper may call us. The address of errno names a thread. */
    static int *searcher;
    int savedErrno = errno;
    uintptr_t function = MSTX_DETAIL_NONE;
    if (mstxDetailSettle() && __atomic_exchange_n(&searcher, &errno, __ATOMIC_RELAXED) != &errno) {
        function = mstxDetailToolFunction(mstxDetailClient2.library, name);
        __atomic_store_n(&searcher, (int *)NULL, __ATOMIC_RELAXED);
    } else if (__atomic_load_n(&mstxDetailClient2.state, __ATOMIC_ACQUIRE) != MSTX_DETAIL_NONE) {
        function = MSTX_DETAIL_UNTRIED;
        if (isEvent) mstxDetailCountMissed();
    }
    errno = savedErrno;
    return function;
}

#endif
