/* calls SCENARIO CALLS THREADS NAMES LENGTH: makes calls, and prints their cost to the calling threads. */
#define _GNU_SOURCE
#include <mstx/ms_tools_ext.h>
#include <pthread.h>

#include "measure.h"

#ifdef WITH_LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_events.h"
static __thread uint64_t last_id;
#define MARK(name) lttng_ust_tracepoint(bench, mark, name)
#define START(name) ({ last_id++; lttng_ust_tracepoint(bench, start, name, last_id); last_id; })
#define END(id) ({ uint64_t ended = (id); lttng_ust_tracepoint(bench, end, ended); })
#else
#define MARK(name) mstxMarkA(name, NULL)
#define START(name) mstxRangeStartA(name, NULL)
#define END(id) mstxRangeEnd(id)
#endif

static char **names;
static size_t name_count, name_length;

/* Runs its body `calls / PER_ROUND` times, with `name` going round the names. */
#define ROUNDS(PER_ROUND)                                                                                  \
    for (long left = calls / (PER_ROUND), run; (run = left < (long)name_count ? left : (long)name_count);  \
         left -= run)                                                                                      \
        for (char **name = names, **end = name + run; name != end; name++)

static void mark(long calls) { ROUNDS(1) MARK(*name); }
static void range(long calls) { ROUNDS(2) END(START(*name)); }

/* One buffer, filled just before each call. */
static void buffer(long calls) {
    char text[2048];
    ROUNDS(1) MARK(strcpy(text, *name));
}

/* A set of buffers, each of which holds another name in every round. */
static void buffers(long calls) {
    size_t stride = name_length + 1, bytes = name_count * stride, shift = 0;
    char *texts = malloc(bytes);
    for (long round = calls / (long)name_count; round > 0; round--, shift = (shift + stride) % bytes) {
        memcpy(mempcpy(texts, names[0] + shift, bytes - shift), names[0], shift);
        for (char *text = texts; text != texts + bytes; text += stride) MARK(text);
    }
    free(texts);
}

static void unique(long calls) {
    static __thread uint64_t number;
    char text[2048];
    strcpy(text, names[0]);
    for (long call = 0; call < calls; call++) {
        uint64_t digits = ++number;
        /* Eight letters from 32 bits of the number, with no division. */
        digits = (digits | digits << 28) & 0x0f0f0f0f0f0f0f0f;
        digits += 0x6161616161616161;
        memcpy(text + name_length / 2, &digits, sizeof digits);
        MARK(text);
    }
}

static void stream(long calls) { ROUNDS(2) mstxRangeEnd(mstxRangeStartA(*name, (void *)0x7f0012345600)); }

static void counter(long calls) { ROUNDS(1) mstxCounter(NULL, mstxFloat("train loss", (double)(uintptr_t)name)); }

static void with_arguments(long calls) {
    ROUNDS(2) END(mstxRangeStartWith(NULL, *name, NULL, MSTX_ARGS(mstxInt("batch", left), mstxFloat("rate", 0.5))));
}

/* The task is entered for each range and left after it, as an executor would. */
static void in_task(long calls) {
    mstxTaskId task = mstxTaskCreate(MSTX_PARENT_CURRENT);
    ROUNDS(2) {
        mstxTaskId outer = mstxTaskEnter(task);
        END(START(*name));
        mstxTaskEnter(outer);
    }
    mstxTaskEnd(task);
}

/* Each task has one range, and makes way for a new one when 100,000 are alive. */
static void tasks(long calls) {
    enum { ALIVE = 100000 };
    struct { mstxTaskId task; mstxRangeId range; } *alive = calloc(ALIVE, sizeof *alive);
    for (long at = 0, count = calls / 2; at < count + ALIVE; at++) {
        __typeof__(alive) place = &alive[at % ALIVE];
        if (at >= ALIVE) END(place->range), mstxTaskEnd(place->task);
        if (at >= count) continue;
        mstxTaskEnter(place->task = mstxTaskCreate(MSTX_PARENT_CURRENT));
        place->range = START(names[(size_t)at % name_count]);
        mstxTaskEnter(0);
    }
    free(alive);
}

/* Each name is in a domain of its own. */
static void domains(long calls) {
    mstxDomainHandle_t *handles = malloc(name_count * sizeof *handles);
    for (size_t at = 0; at < name_count; at++) handles[at] = mstxDomainCreateA(names[at]);
    ROUNDS(1) mstxDomainMarkA(handles[name - names], *name, NULL);
    free(handles);
}

static void create(long calls) {
    for (long call = 0; call < calls; call++) mstxDomainCreateA("ptaCaching");
}

static void nest(long calls, long depth) {
    mstxRangeId *ids = malloc((size_t)depth * sizeof *ids);
    for (long round = calls / 2 / depth; round > 0; round--) {
        for (size_t level = 0, name = 0; level < (size_t)depth; level++, name = name + 1 == name_count ? 0 : name + 1)
            ids[level] = START(names[name]);
        for (long level = depth; level > 0; level--) END(ids[level - 1]);
    }
    free(ids);
}

static void deep(long calls) { nest(calls, 1000); }
static void open_million(long calls) { nest(calls, 1000000); }

/* Steps of 200 calls, shaped as a training loop's are. */
static void steps(long calls) {
    static __thread size_t name;
    for (long step = calls / 200; step > 0; step--) {
        mstxRangeId whole = START("step start");
        for (int layer = 0; layer < 33; layer++, name = (name + 2) % name_count) {
            mstxRangeId outer = START(names[name]);
            MARK("ready");
            END(START(names[(name + 1) % name_count]));
            MARK("done");
            END(outer);
        }
        END(whole);
    }
}

static pthread_barrier_t turn;
static __thread long thread_number;

/* Two threads, each of which ends all of the other's ranges. */
static void foreign(long calls) {
    enum { BATCH = 10000 };
    static mstxRangeId ids[2][BATCH];
    for (long round = calls / 2 / BATCH; round > 0; round--) {
        for (size_t at = 0, name = 0; at < BATCH; at++, name = name + 1 == name_count ? 0 : name + 1)
            ids[thread_number][at] = START(names[name]);
        pthread_barrier_wait(&turn);
        for (size_t at = 0; at < BATCH; at++) END(ids[1 - thread_number][at]);
        pthread_barrier_wait(&turn);
    }
}

/* Registers as many regions as there are names, one a call, and frees them. */
static void regions(long calls) {
    mstxDomainHandle_t pool = mstxDomainCreateA("pool");
    char *base = (char *)((thread_number + 1) << 40);
    mstxMemVirtualRangeDesc_t span = {0, base, 256};
    mstxMemRegionHandle_t handle;
    mstxMemRegionRef_t reference = {.refType = MSTX_MEM_REGION_REF_TYPE_POINTER};
    const mstxMemRegionsRegisterBatch_t add = {NULL, MSTX_MEM_TYPE_VIRTUAL_ADDRESS, 1, &span, &handle};
    const mstxMemRegionsUnregisterBatch_t remove = {1, &reference};
    for (long round = calls / 2 / (long)name_count; round > 0; round--) {
        for (size_t at = 0; at < name_count; at++) span.ptr = base + at * 256, mstxMemRegionsRegister(pool, &add);
        for (size_t at = 0; at < name_count; at++)
            reference.pointer = base + at * 256, mstxMemRegionsUnregister(pool, &remove);
    }
}

static const struct {
    const char *name;
    void (*run)(long calls);
} scenarios[] = {{"mark", mark},     {"range", range},     {"buffer", buffer}, {"buffers", buffers},
                 {"unique", unique}, {"stream", stream},   {"domains", domains}, {"create", create},
                 {"deep", deep},     {"open", open_million}, {"steps", steps}, {"foreign", foreign},
                 {"regions", regions}, {"counter", counter}, {"arguments", with_arguments},
                 {"in-task", in_task}, {"tasks", tasks}};

static void (*scenario)(long calls);
static long warm_calls, timed_calls;
static double spent_ns[1024];

static void *work(void *number) {
    thread_number = (long)number;
    scenario(warm_calls);
    double start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    scenario(timed_calls);
    spent_ns[thread_number] = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
    return NULL;
}

int main(int count, char **arguments) {
    for (size_t at = 0; count == 6 && at < sizeof scenarios / sizeof *scenarios; at++)
        if (!strcmp(scenarios[at].name, arguments[1])) scenario = scenarios[at].run;
    if (!scenario) return fprintf(stderr, "usage: calls SCENARIO CALLS THREADS NAMES LENGTH\n"), 2;
    long calls = atol(arguments[2]), threads = atol(arguments[3]);
    warm_calls = calls / threads / 10, timed_calls = calls / threads - warm_calls;
    name_count = (size_t)atol(arguments[4]), name_length = (size_t)atol(arguments[5]);
    names = make_names(name_count, name_length);
    pthread_barrier_init(&turn, NULL, (unsigned)threads);

    pthread_t handles[1024];
    double total_ns = 0;
    for (long at = 0; at < threads; at++) pthread_create(&handles[at], NULL, work, (void *)at);
    for (long at = 0; at < threads; at++) pthread_join(handles[at], NULL), total_ns += spent_ns[at];
    print_result(calls, scenario == create ? 0 : calls, total_ns / (double)(timed_calls * threads));
}
