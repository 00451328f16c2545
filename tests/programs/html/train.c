/* Stands in for data-parallel training, with sleeps for work: train RANKS STEPS [UNIT_MICROSECONDS]
 *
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
#include <sys/wait.h>
#include <unistd.h>

enum { LAYERS = 4, MIB = 1 << 20, SLOT = 64 * MIB };
#define POOL_START ((uintptr_t)0x124000000000)

static int rank, ranks, steps, unit;
static mstxDomainHandle_t communication, pool;
static mstxMemHeapHandle_t heap;
static sem_t wanted, ready;

static void work(const char *name, double units) {
    mstxRangeId range = mstxRangeStartA(name, NULL);
    usleep((useconds_t)(units * unit * (0.9 + 0.2 * drand48())));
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
        sem_wait(&wanted);
        mstxRangeId batch = mstxRangeStartA("load batch", NULL);
        work("read", 5);
        work("tokenize", 8);
        mstxRangeEnd(batch);
        sem_post(&ready);
    }
    return argument;
}

static void run_step(int step, pthread_barrier_t *everyone) {
    mstxRangeId range = mstxRangeStartA("dataloader", NULL);
    sem_wait(&ready);
    sem_post(&wanted);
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
    pthread_barrier_wait(everyone);
    usleep((useconds_t)unit);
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

static void train(pthread_barrier_t *everyone) {
    char text[32];
    snprintf(text, sizeof text, "%d", rank);
    setenv("RANK", text, 1);
    srand48(rank);
    communication = mstxDomainCreateA("communication");
    pool = mstxDomainCreateA("activations");
    mstxMemVirtualRangeDesc_t range = {.ptr = address(0), .size = (size_t)(LAYERS + steps) * SLOT};
    heap = mstxMemHeapRegister(pool, &(mstxMemHeapDesc_t){.typeSpecificDesc = &range});

    pthread_t loader;
    sem_init(&wanted, 0, 1);
    sem_init(&ready, 0, 0);
    pthread_barrier_wait(everyone);
    if (pthread_create(&loader, NULL, load, NULL) != 0) abort();
    for (int step = 0; step < steps; step++) {
        snprintf(text, sizeof text, "step %d", step);
        mstxRangeId whole = mstxRangeStartA(text, NULL);
        run_step(step, everyone);
        mstxRangeEnd(whole);
    }
    pthread_join(loader, NULL);
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    ranks = atoi(argv[1]), steps = atoi(argv[2]), unit = argc > 3 ? atoi(argv[3]) : 1000;
    pthread_barrier_t *everyone =
        mmap(NULL, sizeof *everyone, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(everyone, &shared, (unsigned)ranks);
    for (rank = 0; rank < ranks; rank++) {
        if (fork() == 0) {
            train(everyone);
            return 0;
        }
    }
    int status, failures = 0;
    while (wait(&status) > 0) failures += status != 0;
    return failures != 0;
}
