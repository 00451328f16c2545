/* Replaces malloc. `allocator traced` marks every allocation, the loader's first ones included.
 * `allocator watched` aborts if any call after the first allocates. `allocator late` marks, with the thread's
 * id, what libc frees after a thread's last destructor. */
#include "faults.h"

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t), __libc_free(void *);

static volatile int is_traced;
static volatile long allocations;
static __thread volatile int is_forbidden, is_leaving;

static void note(void) {
    if (is_forbidden) __builtin_trap();
    if (is_traced) {
        allocations++;
        mstxMarkA("allocation", NULL);
    }
}

void *malloc(size_t bytes) { return note(), __libc_malloc(bytes); }
void *calloc(size_t count, size_t bytes) { return note(), __libc_calloc(count, bytes); }
void *realloc(void *old, size_t bytes) { return note(), __libc_realloc(old, bytes); }
void *memalign(size_t alignment, size_t bytes) { return note(), __libc_memalign(alignment, bytes); }

void free(void *block) {
    if (is_leaving) mark("%ld", syscall(SYS_gettid));
    __libc_free(block);
}

/* Some threads call before they leave, and some never at all. */
static void *leave(void *number) {
    for (int call = 0; (long)number % 3 == 1 && call < 50; call++) mark("%ld", syscall(SYS_gettid));
    /* This text is allocated, and freed as the thread ends. */
    is_leaving = (long)number % 5 != 0 && strerror(-1);
    return NULL;
}

static void *use_everything(void *unused) {
    static char huge[100000];
    char name[32];
    is_forbidden = 1;
    mstxMarkA(memset(huge, 'x', sizeof huge - 1), NULL);
    for (int step = 0; step < 20000; step++) {
        snprintf(name, sizeof name, "domain %d", step);
        mstxDomainHandle_t domain = mstxDomainCreateA(name);
        mstxTaskId task = mstxTaskCreate(MSTX_PARENT_CURRENT), outer = mstxTaskEnter(task);
        mstxDomainRangeEnd(domain, mstxRangeStartWith(domain, name, NULL, MSTX_ARGS(mstxText(name, name))));
        mstxCounter(domain, mstxInt("step", step));
        mstxTaskEnter(outer), mstxTaskEnd(task);
        mstxDomainDestroy(domain);
        mstxDomainMarkA(domain, "misuse", NULL);
    }
    is_forbidden = 0;
    return unused;
}

int main(int argc, char **argv) {
    if (argc > 1 && is(argv[1], "traced")) {
        is_traced = 1;
        for (int step = 0; step < 200000; step++) {
            void *volatile block = malloc(step % 512);
            free(block);
        }
        is_traced = 0;
        printf("allocations %ld\n", allocations);
        return 0;
    }
    mstxDomainCreateA("attached");
    if (argc > 1 && is(argv[1], "late")) {
        for (long number = 0; number < 600; number++) pthread_join(start_thread(leave, number), NULL);
        return 0;
    }
    use_everything(NULL);
    pthread_join(start_thread(use_everything, 0), NULL);
    pid_t child = fork();
    if (child) reap(child);
    else use_everything(NULL);
    return 0;
}
