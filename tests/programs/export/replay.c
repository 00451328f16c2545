/* Replays the calls in a script, on a clock that the script sets. It needs -rdynamic and --clock=monotonic.
 * A line is `verb number text`, with the text in hex after an `x`. */
#define _GNU_SOURCE
#include <mstx/ms_tools_ext.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const uint64_t HOUR_NS = 3600000000000;
static uint64_t origin, elapsed, number;
static mstxRangeId ids[1 << 20];
static mstxDomainHandle_t domain;
static mstxMemHeapHandle_t heap;
static aclrtStream stream;
/* After `only N`, the lines are for the Nth child of `ranks`. */
static unsigned child, is_skipping;
static char verb[16], *text;

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_MONOTONIC || !origin) return (int)syscall(SYS_clock_gettime, clock, time);
    *time = (struct timespec){(origin + elapsed) / 1000000000, (origin + elapsed) % 1000000000};
    return 0;
}

static int is(const char *name) { return strcmp(verb, name) == 0; }

static void *end(void *unused) {
    domain ? mstxDomainRangeEnd(domain, ids[number]) : mstxRangeEnd(ids[number]);
    /* With a text, the thread marks it an hour later, which a reader of the running job must leave out. */
    if (*text) elapsed += HOUR_NS, mstxMarkA(text, NULL), elapsed -= HOUR_NS;
    return unused;
}

static void mark(const char *name) { domain ? mstxDomainMarkA(domain, name, stream) : mstxMarkA(name, stream); }

/* A range that lasts `number`, on a thread of its own. */
static void *work_beside(void *unused) {
    mstxRangeId id = mstxRangeStartA(text, stream);
    elapsed += number;
    mstxRangeEnd(id);
    elapsed -= number;
    return unused;
}

/* Returns in each of `number` children, one after another. */
static void fork_ranks(void) {
    for (unsigned rank = 0; rank < number; rank++) {
        char value[16];
        snprintf(value, sizeof value, "%u", rank);
        setenv("RANK", value, 1);
        child = rank;
        if (fork() == 0) return;
        wait(NULL);
    }
    exit(0);
}

static void call(void) {
    mstxMemVirtualRangeDesc_t range = {.ptr = (void *)number, .size = strtoull(text, NULL, 10)};
    mstxMemRegionRef_t ref = {.refType = MSTX_MEM_REGION_REF_TYPE_POINTER, .pointer = range.ptr};
    if (is("only")) is_skipping = child != number;
    if (is_skipping) return;
    if (is("rank")) *text ? setenv("RANK", text, 1) : unsetenv("RANK");
    if (is("at")) elapsed = number;
    if (is("mark")) mark(text);
    if (is("start")) ids[number] = domain ? mstxDomainRangeStartA(domain, text, stream) : mstxRangeStartA(text, stream);
    if (is("end")) end(NULL);
    if (is("domain")) domain = *text ? mstxDomainCreateA(text) : NULL;
    if (is("stream")) stream = (aclrtStream)number;
    if (is("name")) pthread_setname_np(pthread_self(), text);
    if (is("ranks")) fork_ranks();
    if (is("late") && strcmp(getenv("RANK"), text) == 0) origin += number;
    if (is("die")) _exit(0);
    if (is("run") && system(text) != 0) exit(1);
    if (is("heap")) heap = mstxMemHeapRegister(domain, &(mstxMemHeapDesc_t){.typeSpecificDesc = &range});
    if (is("free")) mstxMemRegionsUnregister(domain, &(mstxMemRegionsUnregisterBatch_t){1, &ref});
    if (is("allocate")) {
        mstxMemRegionsRegisterBatch_t batch = {.heap = heap, .regionCount = 1, .regionDescArray = &range};
        mstxMemRegionsRegister(domain, &batch);
    }
    if (is("end_elsewhere") || is("beside")) {
        pthread_t thread;
        pthread_create(&thread, NULL, is("beside") ? work_beside : end, NULL);
        pthread_join(thread, NULL);
    }
    for (unsigned long count = 0; is("unique") && count < number; count++, elapsed++) {
        char name[256];
        snprintf(name, sizeof name, "%s%lu", text, count);
        mark(name);
    }
}

int main(int argc, char **argv) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    origin = now.tv_sec * 1000000000ull + now.tv_nsec;

    /* Read whole, since forked children would share the file's position. */
    char *script = NULL;
    size_t size = 0;
    if (getdelim(&script, &size, 0, fopen(argv[1], "r")) < 0) return 1;
    for (char *line = strtok(script, "\n"); line; line = strtok(NULL, "\n")) {
        int start = 0, length = 0;
        sscanf(line, "%15s %lu x%n", verb, &number, &start);
        text = line + start;
        for (const char *hex = text; *hex; hex += 2) text[length++] = (char)strtol((char[]){hex[0], hex[1], 0}, NULL, 16);
        text[length] = 0;
        call();
    }
    /* A further script runs after an exec, in a process with the same pid. */
    if (argc > 2) execv(argv[0], (char *[]){argv[0], argv[2], NULL});
    return 0;
}
