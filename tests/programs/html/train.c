/* Stands in for data-parallel training: train RANKS STEPS
 *
 * Each thread keeps its own clock, so load changes no result. That needs -rdynamic and --clock=monotonic.
 * One rank is slow in "backward", one step writes a checkpoint, and "log metrics" leaks a buffer each step.
 */
#define _GNU_SOURCE
#include <mstx/ms_tools_ext.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LAYERS = 4, MIB = 1 << 20, SLOT = 64 * MIB, UNIT_NS = 3000000, MAX_RANKS = 1024 };
#define POOL_START ((uintptr_t)0x124000000000)

static struct {
    pthread_barrier_t barrier;
    uint64_t arrivals[MAX_RANKS];
} *everyone;
static int rank, ranks, steps;
static mstxDomainHandle_t communication, pool;
static mstxMemHeapHandle_t heap;
static __thread uint64_t now;
static __thread unsigned short seed[3];

/* Hands over a turn, and the time. */
static struct signal {
    sem_t semaphore;
    uint64_t time;
} wanted, ready;

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_MONOTONIC || !now) return (int)syscall(SYS_clock_gettime, clock, time);
    now += 200;
    *time = (struct timespec){now / 1000000000, now % 1000000000};
    return 0;
}

static void wait_until(uint64_t time) { now = time > now ? time : now; }

static void send(struct signal *signal) {
    signal->time = now;
    sem_post(&signal->semaphore);
}

static void receive(struct signal *signal) {
    sem_wait(&signal->semaphore);
    wait_until(signal->time);
}

static void meet_everyone(void) {
    everyone->arrivals[rank] = now;
    pthread_barrier_wait(&everyone->barrier);
    for (int other = 0; other < ranks; other++) wait_until(everyone->arrivals[other]);
    pthread_barrier_wait(&everyone->barrier);
}

static void work(const char *name, double units) {
    mstxRangeId range = mstxRangeStartA(name, NULL);
    now += (uint64_t)(units * UNIT_NS * (0.9 + 0.2 * erand48(seed)));
    mstxRangeEnd(range);
}

static void *address(int slot) { return (void *)(POOL_START + (uintptr_t)slot * SLOT); }

static void allocate(int slot, size_t mebibytes) {
    mstxMemVirtualRangeDesc_t range = {.ptr = address(slot), .size = mebibytes * MIB};
    mstxMemRegionsRegisterBatch_t batch = {.heap = heap, .regionCount = 1, .regionDescArray = &range};
    mstxMemRegionsRegister(pool, &batch);
}

static void release(int slot) {
    mstxMemRegionRef_t ref = {.refType = MSTX_MEM_REGION_REF_TYPE_POINTER, .pointer = address(slot)};
    mstxMemRegionsUnregister(pool, &(mstxMemRegionsUnregisterBatch_t){.refCount = 1, .refArray = &ref});
}

static void *load(void *argument) {
    pthread_setname_np(pthread_self(), "loader");
    for (int step = 0; step < steps; step++) {
        receive(&wanted);
        mstxRangeId batch = mstxRangeStartA("load batch", NULL);
        work("read", 5);
        work("tokenize", 8);
        mstxRangeEnd(batch);
        send(&ready);
    }
    return argument;
}

static void run_step(int step) {
    mstxRangeId range = mstxRangeStartA("dataloader", NULL);
    receive(&ready);
    send(&wanted);
    mstxRangeEnd(range);

    range = mstxRangeStartA("forward", NULL);
    for (int layer = 0; layer < LAYERS; layer++) {
        allocate(layer, 60);
        work("attention", 1.4);
        work("mlp", 1);
    }
    mstxRangeEnd(range);

    range = mstxRangeStartA("backward", NULL);
    for (int layer = LAYERS - 1; layer >= 0; layer--) {
        work("mlp grad", 1.6);
        work("attention grad", rank == ranks * 2 / 3 ? 4.4 : 2.4);
        release(layer);
    }
    mstxRangeEnd(range);

    range = mstxDomainRangeStartA(communication, "all_reduce", NULL);
    meet_everyone();
    now += UNIT_NS;
    mstxDomainRangeEnd(communication, range);

    work("optimizer", 4);
    range = mstxRangeStartA("log metrics", NULL);
    allocate(LAYERS + step, 4);
    mstxRangeEnd(range);
    if (step == steps * 3 / 5) {
        mstxMarkA("saving", NULL);
        work("save_checkpoint", 60);
    }
}

static void train(void) {
    char text[32];
    snprintf(text, sizeof text, "%d", rank);
    setenv("RANK", text, 1);
    seed[2] = (unsigned short)(rank * 997);
    communication = mstxDomainCreateA("communication");
    pool = mstxDomainCreateA("activations");
    mstxMemVirtualRangeDesc_t range = {.ptr = address(0), .size = (size_t)(LAYERS + steps) * SLOT};
    heap = mstxMemHeapRegister(pool, &(mstxMemHeapDesc_t){.typeSpecificDesc = &range});

    pthread_t loader;
    sem_init(&wanted.semaphore, 0, 0);
    sem_init(&ready.semaphore, 0, 0);
    send(&wanted);
    if (pthread_create(&loader, NULL, load, NULL) != 0) abort();
    for (int step = 0; step < steps; step++) {
        snprintf(text, sizeof text, "step %d", step);
        mstxRangeId whole = mstxRangeStartA(text, NULL);
        run_step(step);
        mstxRangeEnd(whole);
    }
    pthread_join(loader, NULL);
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    ranks = atoi(argv[1]), steps = atoi(argv[2]);
    if (ranks > MAX_RANKS) return 2;
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    now = start.tv_sec * 1000000000ull + start.tv_nsec;
    everyone = mmap(NULL, sizeof *everyone, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&everyone->barrier, &shared, (unsigned)ranks);
    for (rank = 0; rank < ranks; rank++) {
        if (fork() == 0) {
            train();
            return 0;
        }
    }
    int status, failures = 0;
    while (wait(&status) > 0) failures += status != 0;
    return failures != 0;
}
