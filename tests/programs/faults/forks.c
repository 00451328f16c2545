/* forks SCENARIO [COUNT]: processes that make processes. */
#include "faults.h"

static int is_over;

static pid_t fork_by(const char *how) {
    if (is(how, "raw")) return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    pid_t child = fork();
    if (child == 0 && is(how, "double") && fork() != 0) _exit(0);
    return child;
}

/* Everybody records enough to drain, at the same time. */
static void family(const char *how) {
    char message[256];
    int alive[2];
    long member = 0;
    mstxDomainHandle_t domain = mstxDomainCreateA("inherited");
    mstxRangeId parents = mstxDomainRangeStartA(domain, "parent's", NULL);
    assert(pipe(alive) == 0);
    for (long child = 1; child <= 8 && !member; child++) member = fork_by(how) == 0 ? child : 0;
    if (member) mstxDomainRangeEnd(domain, parents);
    mstxRangeId own = mstxDomainRangeStartA(domain, "own", NULL);
    for (int step = 0; step < 1500; step++) {
        snprintf(message, sizeof message, "%ld %0200d", member, step);
        mstxDomainMarkA(domain, message, NULL);
    }
    mstxDomainRangeEnd(domain, own);
    if (member) _exit(0);
    close(alive[1]);
    assert(read(alive[0], message, 1) == 0);
    for (int child = 0, status; child < 8; child++) assert(wait(&status) > 0 && status == 0);
    mstxDomainRangeEnd(domain, parents);
}

static void *churn(void *argument) {
    char name[64];
    long marks = 0;
    while (!__atomic_load_n(&is_over, __ATOMIC_RELAXED)) {
        snprintf(name, sizeof name, "domain %ld.%ld", (long)argument, marks % 50000);
        mstxDomainMarkA(mstxDomainCreateA(name), "churn", NULL);
        if (++marks % 64 == 0) usleep(300);
    }
    return (void *)marks;
}

static void storm(long children) {
    mstxMarkA("first", NULL);
    pthread_t threads[] = {start_thread(churn, 0), start_thread(churn, 1)};
    for (long number = 0; number < children; number++) {
        pid_t child = fork();
        if (child == 0) {
            mstxDomainMarkA(mstxDomainCreateA("new in the child"), "child", NULL);
            _exit(0);
        }
        reap(child);
    }
    __atomic_store_n(&is_over, 1, __ATOMIC_RELAXED);
    void *marks[2];
    for (int thread = 0; thread < 2; thread++) pthread_join(threads[thread], &marks[thread]);
    printf("churned %ld\n", (long)marks[0] + (long)marks[1]);
}

static void mark_fork(void) { mstxMarkA("fork handler", NULL); }

/* These handlers are older than the collector's, so the child's runs before it. */
static void handlers(void) {
    pthread_atfork(mark_fork, mark_fork, mark_fork);
    mstxMarkA("first", NULL);
    pid_t child = fork();
    mstxMarkA(child ? "parent" : "child", NULL);
    if (child) reap(child);
}

static void reborn(char **argv, long lives) {
    char left[24];
    printf("descriptors_%ld %ld\n", lives, count_descriptors());
    fflush(stdout);
    mstxRangeStartA("life", NULL);
    for (int step = 0; step < 2000; step++) mark("%ld %0200d", lives, step);
    sprintf(left, "%ld", lives - 1);
    if (lives > 1) execl(argv[0], argv[0], "exec", left, NULL);
}

int main(int argc, char **argv) {
    long count = argc > 2 ? atol(argv[2]) : 0;
    if (is(argv[1], "storm")) storm(count);
    else if (is(argv[1], "handlers")) handlers();
    else if (is(argv[1], "exec")) reborn(argv, count);
    else family(argv[1]);
    return 0;
}
