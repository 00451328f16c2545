/* flood ACTION VALUE...: records steps of three calls, and changes its surroundings in between. After every
 * call it checks errno, and at the end that its signals, threads and descriptors are as they were. */
#include "faults.h"

static long steps;

static void record(long count) {
    for (; count > 0; count--) {
        errno = EDOM;
        mstxRangeId id = mstxRangeStartA("step", NULL);
        assert(errno == EDOM && (uint32_t)id != 0);
        mark("%0200ld", steps++);
        assert(errno == EDOM);
        mstxRangeEnd(id);
        assert(errno == EDOM);
    }
}

static void *record_in_thread(void *count) {
    record((long)count);
    return NULL;
}

/* A million calls a second. It never hurries to make up for lost time. */
static void pace(long milliseconds) {
    for (; milliseconds > 0; milliseconds--) {
        for (int call = 0; call < 1000; call++) mstxMarkA("paced", NULL);
        usleep(900);
    }
}

static void limit(int resource, long value) {
    struct rlimit bounds;
    getrlimit(resource, &bounds);
    bounds.rlim_cur = value < 0 ? bounds.rlim_max : (rlim_t)value;
    assert(setrlimit(resource, &bounds) == 0);
}

static void fill_disk(const char *path) {
    static char zeros[4096];
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    while (write(file, zeros, sizeof zeros) > 0) continue;
    assert(errno == ENOSPC && close(file) == 0);
}

/* Closes everything, and opens files of its own on those numbers, in another directory. */
static void daemonise(const char *folder, long count) {
    char name[16];
    assert(chdir(folder) == 0);
    for (int file = 0; file < 256; file++) close(file);
    for (int file = 0; file < 32; file++) {
        sprintf(name, "%d", file);
        assert(open(name, O_RDWR | O_CREAT, 0600) == file && write(file, "before ", 7) == 7);
    }
    record(count);
    for (int file = 0; file < 32; file++) assert(write(file, "after", 5) == 5);
    exit(0);
}

static void check_signals(void) {
    sigset_t blocked, pending;
    struct sigaction action;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    for (int signal = 1; signal < 32; signal++) {
        sigaction(signal, NULL, &action);
        assert(action.sa_handler == SIG_DFL && !sigismember(&blocked, signal) && !sigismember(&pending, signal));
    }
}

int main(int argc, char **argv) {
    long descriptors = count_descriptors(), threads = status_field("Threads:");
    for (int number = 1; number < 32; number++) signal(number, SIG_DFL);
    for (int at = 1; at + 1 < argc; at += 2) {
        const char *action = argv[at], *text = argv[at + 1];
        long value = atol(text);
        if (is(action, "steps")) record(value);
        else if (is(action, "thread")) pthread_join(start_thread(record_in_thread, value), NULL);
        else if (is(action, "pace")) pace(value);
        else if (is(action, "sleep")) usleep(value * 1000);
        else if (is(action, "file_size")) limit(RLIMIT_FSIZE, value);
        else if (is(action, "descriptors")) limit(RLIMIT_NOFILE, value);
        else if (is(action, "address_space")) limit(RLIMIT_AS, value);
        else if (is(action, "attach")) mstxDomainCreateA(text);
        else if (is(action, "fill")) fill_disk(text);
        else if (is(action, "remove")) unlink(text);
        else if (is(action, "daemonise")) daemonise(text, 5000);
        else if (is(action, "wait")) assert(puts(text) >= 0 && fflush(stdout) == 0 && getchar() != EOF);
        else abort();
    }
    limit(RLIMIT_NOFILE, -1);
    limit(RLIMIT_AS, -1);
    check_signals();
    assert(count_descriptors() == descriptors);
    /* A joined thread is counted until the kernel has finished with it. */
    for (int tries = 0; status_field("Threads:") != threads; tries++) assert(tries < 5000 && usleep(1000) == 0);
    printf("pid %d\n", getpid());
    return 0;
}
