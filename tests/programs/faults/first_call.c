/* first_call loading|attaching: another thread forks at that stage of the first call, and the child calls. */
#include "faults.h"

static const char *stage;
static sem_t is_reached;
static int is_armed;

static void linger_at(const char *reached) {
    if (is(stage, reached) && __atomic_exchange_n(&is_armed, 0, __ATOMIC_SEQ_CST)) {
        sem_post(&is_reached);
        usleep(50000);
    }
}

/* The dynamic linker allocates while it loads. */
extern void *__libc_calloc(size_t count, size_t size);
void *calloc(size_t count, size_t size) {
    if (stage) linger_at("loading");
    return __libc_calloc(count, size);
}

/* The collector opens the session's control file while it attaches. */
int open64(const char *path, int flags, ...) {
    if (strstr(path, ".control")) linger_at("attaching");
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, 0600);
}

static void *fork_and_call(void *unused) {
    sem_wait(&is_reached);
    pid_t child = fork();
    if (child == 0) {
        mstxMarkA("child", NULL);
        _exit(0);
    }
    reap(child);
    return unused;
}

int main(int argc, char **argv) {
    assert(argc == 2);
    sem_init(&is_reached, 0, 0);
    pthread_t forker = start_thread(fork_and_call, 0);
    stage = argv[1], is_armed = 1;
    mstxMarkA("parent", NULL);
    assert(!is_armed);
    pthread_join(forker, NULL);
    return 0;
}
