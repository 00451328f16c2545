/* An image pipeline: one thread decodes frames, two filter them, and the main thread encodes them.
 *
 *   cc -O2 -Iinclude examples/pipeline.c -o pipeline -pthread -ldl
 *   mstx --mstx=on ./pipeline
 *
 * It shows domains, nested ranges, a range that crosses threads, marks and a memory pool.
 */
#include <mstx/ms_tools_ext.h>

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 320, HEIGHT = 240, PIXELS = WIDTH * HEIGHT };
enum { FRAMES = 200, KEY_FRAME_INTERVAL = 25, BUFFERS = 8, FILTER_THREADS = 2 };

static mstxDomainHandle_t io, compute, waiting, pool;

typedef struct {
    int number;
    mstxRangeId lifetime;
    uint8_t *pixels;
} Frame;

/* A queue never fills up, since it has room for every buffer and every stop signal. */
typedef struct {
    Frame *frames[BUFFERS + FILTER_THREADS];
    unsigned pushed, popped;
    pthread_mutex_t lock;
    pthread_cond_t ready;
} Queue;

#define EMPTY_QUEUE {.lock = PTHREAD_MUTEX_INITIALIZER, .ready = PTHREAD_COND_INITIALIZER}
static Queue unused = EMPTY_QUEUE, decoded = EMPTY_QUEUE, filtered = EMPTY_QUEUE;

static void push(Queue *queue, Frame *frame) {
    pthread_mutex_lock(&queue->lock);
    queue->frames[queue->pushed++ % (BUFFERS + FILTER_THREADS)] = frame;
    pthread_cond_signal(&queue->ready);
    pthread_mutex_unlock(&queue->lock);
}

/* Records a range only when it has to wait, so the report shows which stage starves. */
static Frame *pop(Queue *queue, const char *reason) {
    pthread_mutex_lock(&queue->lock);
    if (queue->popped == queue->pushed) {
        mstxRangeId wait = mstxDomainRangeStartA(waiting, reason, NULL);
        while (queue->popped == queue->pushed) pthread_cond_wait(&queue->ready, &queue->lock);
        mstxDomainRangeEnd(waiting, wait);
    }
    Frame *frame = queue->frames[queue->popped++ % (BUFFERS + FILTER_THREADS)];
    pthread_mutex_unlock(&queue->lock);
    return frame;
}

/* The pool is one heap, and each buffer in use is a region of it. */
static uint8_t arena[BUFFERS][PIXELS];
static mstxMemHeapHandle_t heap;

static void open_pool(void) {
    static Frame frames[BUFFERS];
    mstxMemVirtualRangeDesc_t range = {.ptr = arena, .size = sizeof arena};
    heap = mstxMemHeapRegister(pool, &(mstxMemHeapDesc_t){.typeSpecificDesc = &range});
    for (int i = 0; i < BUFFERS; i++) {
        frames[i].pixels = arena[i];
        push(&unused, &frames[i]);
    }
}

static Frame *acquire_frame(void) {
    Frame *frame = pop(&unused, "wait for buffer");
    mstxMemVirtualRangeDesc_t range = {.ptr = frame->pixels, .size = PIXELS};
    mstxMemRegionsRegisterBatch_t batch = {.heap = heap, .regionCount = 1, .regionDescArray = &range};
    mstxMemRegionsRegister(pool, &batch);
    return frame;
}

static void release_frame(Frame *frame) {
    mstxMemRegionRef_t ref = {.refType = MSTX_MEM_REGION_REF_TYPE_POINTER, .pointer = frame->pixels};
    mstxMemRegionsUnregister(pool, &(mstxMemRegionsUnregisterBatch_t){.refCount = 1, .refArray = &ref});
    push(&unused, frame);
}

/* A moving gradient with noise stands in for a video file. */
static void decode(Frame *frame) {
    mstxRangeId range = mstxDomainRangeStartA(io, "decode", NULL);
    uint32_t noise = (uint32_t)frame->number;
    for (int i = 0; i < PIXELS; i++) {
        noise = noise * 1664525u + 1013904223u;
        frame->pixels[i] = (uint8_t)((i % WIDTH + frame->number) % 160 + (noise >> 28));
    }
    mstxDomainRangeEnd(io, range);
}

static void blur(uint8_t *pixels) {
    mstxRangeId range = mstxDomainRangeStartA(compute, "blur", NULL);
    for (int i = 0; i < PIXELS - WIDTH - 1; i++) {
        pixels[i] = (uint8_t)((pixels[i] + pixels[i + 1] + pixels[i + WIDTH] + pixels[i + WIDTH + 1]) / 4);
    }
    mstxDomainRangeEnd(compute, range);
}

static void equalise(uint8_t *pixels) {
    mstxRangeId range = mstxDomainRangeStartA(compute, "equalise", NULL);
    uint32_t below[256] = {0};
    for (int i = 0; i < PIXELS; i++) below[pixels[i]]++;
    for (int level = 1; level < 256; level++) below[level] += below[level - 1];
    for (int i = 0; i < PIXELS; i++) pixels[i] = (uint8_t)(below[pixels[i]] * 255 / PIXELS);
    mstxDomainRangeEnd(compute, range);
}

/* Returns the size of the frame under run-length encoding. */
static size_t encode(const uint8_t *pixels) {
    mstxRangeId range = mstxDomainRangeStartA(io, "encode", NULL);
    size_t runs = 1;
    for (int i = 1; i < PIXELS; i++) runs += pixels[i] >> 4 != pixels[i - 1] >> 4;
    mstxDomainRangeEnd(io, range);
    return 2 * runs;
}

static void *run_decoder(void *argument) {
    for (int number = 0; number < FRAMES; number++) {
        Frame *frame = acquire_frame();
        frame->number = number;
        /* The main thread ends this range, so it measures a frame's latency. */
        frame->lifetime = mstxRangeStartA("frame", NULL);
        decode(frame);
        push(&decoded, frame);
    }
    for (int i = 0; i < FILTER_THREADS; i++) push(&decoded, NULL);
    return argument;
}

static void *run_filter(void *argument) {
    Frame *frame;
    while ((frame = pop(&decoded, "wait for decoder"))) {
        mstxRangeId range = mstxDomainRangeStartA(compute, "filter", NULL);
        blur(frame->pixels);
        if (frame->number % KEY_FRAME_INTERVAL == 0) {
            /* Key frames get extra passes, which show as the slow tail of "filter". */
            mstxDomainMarkA(compute, "key frame", NULL);
            for (int pass = 0; pass < 8; pass++) blur(frame->pixels);
        }
        equalise(frame->pixels);
        mstxDomainRangeEnd(compute, range);
        push(&filtered, frame);
    }
    return argument;
}

int main(void) {
    io = mstxDomainCreateA("io");
    compute = mstxDomainCreateA("compute");
    waiting = mstxDomainCreateA("waiting");
    pool = mstxDomainCreateA("frame pool");
    open_pool();

    pthread_t threads[1 + FILTER_THREADS];
    for (int i = 0; i <= FILTER_THREADS; i++) {
        if (pthread_create(&threads[i], NULL, i == 0 ? run_decoder : run_filter, NULL) != 0) {
            fputs("pipeline: cannot start a thread\n", stderr);
            return EXIT_FAILURE;
        }
    }

    size_t bytes = 0;
    for (int done = 0; done < FRAMES; done++) {
        Frame *frame = pop(&filtered, "wait for filter");
        bytes += encode(frame->pixels);
        mstxRangeEnd(frame->lifetime);
        release_frame(frame);
    }

    for (int i = 0; i <= FILTER_THREADS; i++) pthread_join(threads[i], NULL);
    mstxMemHeapUnregister(pool, heap);
    printf("encoded %d frames into %zu bytes\n", FRAMES, bytes);
    return EXIT_SUCCESS;
}
