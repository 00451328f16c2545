/* signals SCENARIO COUNT: calls that interrupt calls, or have little stack. Prints how many were made. */
#include "faults.h"

#include <setjmp.h>
#include <sys/auxv.h>
#include <sys/time.h>

static volatile long handled;
static sigjmp_buf escape;

static void record_in_handler(int signal) {
    (void)signal;
    mstxRangeId id = mstxRangeStartA("handler", NULL);
    mstxDomainMarkA(mstxDomainCreateA("signals"), "inside", NULL);
    mstxRangeEnd(id);
    handled++;
}

static void interrupt(long signals) {
    long steps = 0;
    mstxDomainCreateA("attached");
    signal(SIGALRM, record_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (; handled < signals; steps++) {
        mstxRangeId id = mstxRangeStartA("outer", NULL);
        mstxMarkA("between", NULL);
        mstxRangeEnd(id);
    }
    signal(SIGALRM, SIG_IGN);
    printf("steps %ld\nhandled %ld\n", steps, handled);
}

static void jump_out(int signal) { siglongjmp(escape, signal); }

/* A call that is abandoned halfway must leave the trace whole, and later calls recorded. */
static void abandon(long jumps) {
    static volatile long completed;
    mstxMarkA("before", NULL);
    signal(SIGALRM, jump_out);
    if (sigsetjmp(escape, 1)) handled++;
    if (handled < jumps) {
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 200}}, NULL);
        for (;; completed++) mstxMarkA("loop", NULL);
    }
    mstxMarkA("after", NULL);
    printf("completed %ld\n", completed);
}

static void *record_much(void *count) {
    for (long step = 0; step < (long)count; step++) mstxMarkA("on a small stack", NULL);
    return NULL;
}

static void record_much_in_handler(int signal) {
    (void)signal;
    record_much((void *)200000);
}

/* A child's first call has the most to do. The kernel's signal frame comes on top of the 8 KiB. */
static void small_stack(void) {
    size_t page = sysconf(_SC_PAGESIZE), bytes = 8192 + getauxval(AT_MINSIGSTKSZ);
    char *guard = mmap(NULL, page + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(mprotect(guard, page, PROT_NONE) == 0);
    assert(sigaltstack(&(stack_t){.ss_sp = guard + page, .ss_size = bytes}, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = record_much_in_handler, .sa_flags = SA_ONSTACK}, NULL);
    mstxMarkA("attached", NULL);
    pid_t child = fork();
    if (child) reap(child);
    else raise(SIGUSR1);
}

static void *record_until_cancelled(void *count) {
    pthread_cancel(pthread_self());
    record_much(count);
    handled = 1;
    pthread_testcancel();
    abort();
}

int main(int argc, char **argv) {
    long count = argc > 2 ? atol(argv[2]) : 0;
    if (is(argv[1], "interrupt")) interrupt(count);
    else if (is(argv[1], "abandon")) abandon(count);
    else if (is(argv[1], "small_stack")) small_stack();
    else {
        mstxMarkA("attached", NULL);
        pthread_join(start_thread(record_until_cancelled, count), NULL);
        assert(handled);
    }
    return 0;
}
