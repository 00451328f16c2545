/* workers LEDGER [STEP DELAY_US]: 3 processes of 2 threads record, and publish their progress in the file
 * LEDGER. With STEP, the process group is killed DELAY_US after that many steps in all. Without, they pace
 * themselves, take as many steps as the ledger allows, and leave when it allows -1. */
#include "faults.h"

enum { PROCESSES = 3, THREADS = 2, MAX_PADDING = 3000 };

static struct ledger {
    long allowed, steps;
    struct { long begun, completed; } calls[PROCESSES * THREADS];
} *ledger;
static long kill_step;
static int trigger[2];

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define COUNTED(call)                                                            \
    do {                                                                         \
        __atomic_store_n(&ledger->calls[worker].begun, ++calls, __ATOMIC_SEQ_CST); \
        call;                                                                    \
        __atomic_store_n(&ledger->calls[worker].completed, calls, __ATOMIC_SEQ_CST); \
    } while (0)

static void *work(void *argument) {
    long worker = (long)argument, calls = 0;
    char message[MAX_PADDING + 64];
    mstxRangeId id;
    snprintf(message, sizeof message, "worker %ld", worker);
    mstxDomainHandle_t domain = mstxDomainCreateA(message);
    COUNTED(mstxDomainRangeStartA(domain, "life", NULL));
    for (long step = 0;; step++) {
        while (step >= LOAD(ledger->allowed)) {
            if (LOAD(ledger->allowed) < 0) return NULL;
            usleep(500);
        }
        if (!kill_step && step % 8 == 0) usleep(100);
        if (__atomic_add_fetch(&ledger->steps, 1, __ATOMIC_RELAXED) == kill_step) assert(write(trigger[1], "", 1));
        snprintf(message, sizeof message, "step %ld", step % 7);
        COUNTED(id = mstxDomainRangeStartA(domain, message, NULL));
        long length = sprintf(message, "%ld %" PRIu64 " ", step, now_ns(CLOCK_REALTIME));
        long padding = step * 7919 % MAX_PADDING;
        memset(message + length, 'a' + step % 26, padding);
        message[length + padding] = 0;
        COUNTED(mstxDomainMarkA(domain, message, NULL));
        COUNTED(mstxDomainRangeEnd(domain, id));
    }
}

/* A process that crashes must not pass for one that was killed early. */
static void check_child(int signal, siginfo_t *child, void *context) {
    (void)signal, (void)context;
    if (child->si_status != 0 && child->si_status != SIGKILL) kill(0, SIGTERM);
}

int main(int argc, char **argv) {
    ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
    assert(ledger != MAP_FAILED && pipe(trigger) == 0);
    sigaction(SIGCHLD, &(struct sigaction){.sa_sigaction = check_child, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    kill_step = argc > 2 ? atol(argv[2]) : 0;
    if (kill_step && fork() == 0) {
        char byte;
        assert(read(trigger[0], &byte, 1) == 1);
        usleep(atoi(argv[3]));
        kill(0, SIGKILL);
    }
    /* Each process forks the next, with FORKS_AMONG_THREADS while its own first thread records. */
    mstxDomainCreateA("attached");
    for (long process = 0; process < PROCESSES; process++) {
        pthread_t first = FORKS_AMONG_THREADS ? start_thread(work, process * THREADS) : 0;
        pid_t child = process + 1 < PROCESSES ? fork() : -1;
        if (child == 0) continue;
        if (!FORKS_AMONG_THREADS) first = start_thread(work, process * THREADS);
        work((void *)(process * THREADS + 1));
        pthread_join(first, NULL);
        if (child > 0) reap(child);
        break;
    }
    return 0;
}
