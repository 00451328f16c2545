/* Makes the calls that a script names. It is valid C and C++, and support/puppet.py drives it.
 *
 * A script is commands, with semicolons or newlines between them. A command is a verb and words; `call` and `direct`
 * list them. A word is percent-encoded, with % alone for an empty text and - for a null one. A start or a new
 * domain can be kept in a numbered SLOT. A VALUE is a number, or @SLOT, or #SLOT for its low half.
 *
 * The script is the argument. With none, each line of the input is a script, which is answered with "done". It may
 * begin with a word that says who obeys:
 *   peer   a worker that was forked at the start       fork   a new child       exec   a new program
 *   both   the peer and this process, at the same time
 *
 * With LIBRARY defined it opens that, and calls through dlsym. With SCRIPTED_CLOCK, time moves only when the script
 * says so, which needs -rdynamic and --clock=monotonic. */
#include "faults/faults.h"

#ifdef LIBRARY
#define CALL(name) ((name##Func)dlsym(dlopen(LIBRARY, RTLD_NOW), #name))
#else
#define CALL(name) name
#endif

enum { THREADS = 4, SLOTS = 1 << 20, MAX_WORDS = 2, MAX_TEXT = 1 << 20, MAX_ARGUMENTS = 64 };

static const char *self, *verb, *words[MAX_WORDS];
static int word_count;
/* Starts that name no slot are a stack, from the last slot down. */
static uint64_t slots[SLOTS], stack_top = SLOTS, result;
static long caller;

/* What later calls are made with. */
static int has_domain, thread = -1;
static mstxDomainHandle_t domain;
static mstxMemHeapHandle_t heap;
static aclrtStream stream;
/* For the next mark, start or end alone. */
static mstxArgument_t arguments[MAX_ARGUMENTS];
static size_t argument_count;

static uint64_t origin, elapsed, rank_index;
static int is_skipping;

#ifdef SCRIPTED_CLOCK
int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_MONOTONIC || !origin) return (int)syscall(SYS_clock_gettime, clock, time);
    *time = (struct timespec){(origin + elapsed) / 1000000000, (origin + elapsed) % 1000000000};
    return 0;
}
#endif

static uint64_t value(int index) {
    const char *word = words[index];
    if (*word != '@' && *word != '#') return strtoull(word, NULL, 10);
    return *word == '@' ? slots[atoi(word + 1)] : (uint32_t)slots[atoi(word + 1)];
}

static void mark_text(const char *text) {
    has_domain ? CALL(mstxDomainMarkA)(domain, text, stream) : CALL(mstxMarkA)(text, stream);
}

static void end_range(mstxRangeId id) { has_domain ? CALL(mstxDomainRangeEnd)(domain, id) : CALL(mstxRangeEnd)(id); }

/* A boolean or a number if it reads as one, and else text. A number is unsigned only if it has to be. */
static mstxArgument_t parse_argument(const char *name, const char *text) {
    char *end;
    if (!text || !*text) return mstxText(name, text);
    if (is(text, "true") || is(text, "false")) return mstxBool(name, is(text, "true"));
    uint64_t bits = strtoull(text, &end, 10);
    if (!*end) return *text != '-' && bits > INT64_MAX ? mstxUint(name, bits) : mstxInt(name, (int64_t)bits);
    double number = strtod(text, &end);
    return *end ? mstxText(name, text) : mstxFloat(name, number);
}

static void add_argument(void) {
    assert(argument_count < MAX_ARGUMENTS);
    mstxArgument_t argument = parse_argument(words[0] ? strdup(words[0]) : NULL, words[1]);
    if (argument.value.kind == MSTX_VALUE_TEXT && words[1]) argument.value.bits = (uintptr_t)strdup(words[1]);
    arguments[argument_count++] = argument;
}

/* These fall back on the library's functions, so they need it linked. */
static void call_with_arguments(const char *text) {
#ifndef LIBRARY
    if (is(verb, "mark")) mstxMarkWith(domain, text, stream, arguments, argument_count);
    else if (is(verb, "end")) mstxRangeEndWith(domain, slots[word_count ? value(0) : stack_top++], arguments, argument_count);
    else slots[word_count > 1 ? value(0) : --stack_top] = result = mstxRangeStartWith(domain, text, stream, arguments, argument_count);
#endif
    (void)text;
    for (mstxArgument_t *at = arguments; argument_count; at++, argument_count--) {
        free((void *)at->name);
        if (at->value.kind == MSTX_VALUE_TEXT) free((void *)at->value.bits);
    }
}

static void use_pool(void) {
    mstxMemVirtualRangeDesc_t range = {0, (void *)value(0), word_count > 1 ? value(1) : 0};
    mstxMemHeapDesc_t desc = {MSTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR, MSTX_MEM_TYPE_VIRTUAL_ADDRESS, &range};
    mstxMemRegionsRegisterBatch_t added = {heap, MSTX_MEM_TYPE_VIRTUAL_ADDRESS, 1, &range, NULL};
    mstxMemRegionRef_t region = {MSTX_MEM_REGION_REF_TYPE_POINTER, {range.ptr}};
    mstxMemRegionsUnregisterBatch_t freed = {1, &region};
    if (is(verb, "heap")) heap = CALL(mstxMemHeapRegister)(domain, &desc);
    else if (is(verb, "allocate")) CALL(mstxMemRegionsRegister)(domain, &added);
    else CALL(mstxMemRegionsUnregister)(domain, &freed);
}

/* The verbs that are msTX calls, which must leave errno alone. */
static void call(void) {
    const char *text = words[word_count ? word_count - 1 : 0];
    result = 0, caller = syscall(SYS_gettid), errno = EDOM;
    if (argument_count && (is(verb, "mark") || is(verb, "start") || is(verb, "end"))) {
        call_with_arguments(text);
    } else if (is(verb, "mark")) { /* TEXT */
        mark_text(text);
    } else if (is(verb, "in")) { /* DOMAIN TEXT: a mark */
        CALL(mstxDomainMarkA)(CALL(mstxDomainCreateA)(words[0]), text, NULL);
    } else if (is(verb, "start")) { /* [SLOT] TEXT */
        result = has_domain ? CALL(mstxDomainRangeStartA)(domain, text, stream) : CALL(mstxRangeStartA)(text, stream);
        slots[word_count > 1 ? value(0) : --stack_top] = result;
    } else if (is(verb, "end")) { /* [SLOT] */
        end_range(slots[word_count ? value(0) : stack_top++]);
    } else if (is(verb, "end_id")) { /* VALUE */
        end_range(value(0));
    } else if (is(verb, "domain")) { /* [NAME]: for later calls */
        has_domain = text && *text;
        domain = has_domain ? CALL(mstxDomainCreateA)(text) : NULL;
    } else if (is(verb, "create")) { /* SLOT NAME */
        slots[value(0)] = result = (uintptr_t)CALL(mstxDomainCreateA)(text);
    } else if (is(verb, "destroy")) {
        CALL(mstxDomainDestroy)(domain);
    } else if (is(verb, "heap") || is(verb, "allocate") || is(verb, "free")) { /* ADDRESS [SIZE] */
        use_pool();
    } else if (is(verb, "task")) { /* SLOT [VALUE]: under that range, or with 0 none; else under the current one */
        slots[value(0)] = result = mstxTaskCreate(word_count > 1 ? value(1) : MSTX_PARENT_CURRENT);
    } else if (is(verb, "enter")) { /* [SLOT]: a task, or the thread */
        result = mstxTaskEnter(word_count ? slots[value(0)] : 0);
    } else if (is(verb, "end_task")) { /* SLOT */
        mstxTaskEnd(slots[value(0)]);
    } else if (is(verb, "counter")) { /* NAME NUMBER */
        mstxArgument_t sample = parse_argument(words[0], text);
        errno = EDOM;
        mstxCounter(domain, sample);
    } else if (is(verb, "tool")) {
        CALL(mstxGetToolId)(&result);
    } else if (is(verb, "pause")) {
        mstxPause();
    } else if (is(verb, "resume")) {
        mstxResume();
    } else {
        assert(is(verb, "leave"));
    }
    assert(errno == EDOM);
}

static pthread_t threads[THREADS];
static sem_t turns[THREADS], done;

static void *serve(void *number) {
    for (int is_leaving = 0; !is_leaving; sem_post(&done)) {
        sem_wait(&turns[(long)number]);
        call();
        is_leaving = is(verb, "leave");
    }
    return NULL;
}

/* The chosen thread begins at its first call. `leave` ends it, and chooses the main one. */
static void call_on_thread(void) {
    if (!threads[thread]) {
        sem_init(&turns[thread], 0, 0);
        threads[thread] = start_thread(serve, thread);
    }
    sem_post(&turns[thread]);
    sem_wait(&done);
    if (is(verb, "leave")) pthread_join(threads[thread], NULL), threads[thread] = 0, thread = -1;
}

/* Three calls a step. Each mark holds its step's number, so what is kept can be told from what is not. */
static void *flood(void *steps) {
    static long next;
    mstxDomainHandle_t own = CALL(mstxDomainCreateA)("flood");
    for (long step = 0; step < (long)steps; step++) {
        char text[64];
        snprintf(text, sizeof text, "number %ld of a long job", __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED));
        mstxRangeId id = CALL(mstxDomainRangeStartA)(own, "work", NULL);
        CALL(mstxDomainMarkA)(own, text, NULL);
        CALL(mstxDomainRangeEnd)(own, id);
    }
    return NULL;
}

static void flood_on_threads(uint64_t count, long steps) {
    pthread_t flooders[64];
    for (uint64_t at = 0; at < count; at++) flooders[at] = start_thread(flood, steps);
    for (uint64_t at = 0; at < count; at++) pthread_join(flooders[at], NULL);
}

/* A nanosecond apart. */
static void mark_unique(uint64_t count, const char *prefix) {
    for (uint64_t number = 0; number < count; number++, elapsed++) {
        char text[256];
        snprintf(text, sizeof text, "%s%" PRIu64, prefix, number);
        mark_text(text);
    }
}

/* Returns in each of `count` children, one after another. */
static void fork_ranks(uint64_t count) {
    for (rank_index = 0; rank_index < count; rank_index++) {
        char rank[24];
        snprintf(rank, sizeof rank, "%" PRIu64, rank_index);
        setenv("RANK", rank, 1);
        pid_t child = fork();
        if (!child) return;
        reap(child);
    }
    exit(0);
}

static void obey(char *script);

/* Reads it whole, since forked children would share the file's position. */
static void play(const char *path) {
    char *script = NULL;
    size_t size = 0;
    FILE *file = fopen(path, "r");
    int is_empty = getdelim(&script, &size, 0, file) < 0;
    fclose(file);
    if (!is_empty) obey(script);
    free(script);
}

/* The verbs that say where, when and how calls are made. */
static void direct(void) {
    const char *text = words[0];
    if (is(verb, "only")) is_skipping = word_count && rank_index != value(0); /* [N]: the Nth child of `ranks` */
    else if (is_skipping) return;
    else if (is(verb, "handle")) has_domain = 1, domain = (mstxDomainHandle_t)value(0); /* VALUE: as the domain */
    else if (is(verb, "stream")) stream = (aclrtStream)value(0);
    else if (is(verb, "arg")) add_argument(); /* NAME VALUE: for the next mark, start or end */
    else if (is(verb, "thread")) thread = (int)value(0);
    else if (is(verb, "name")) pthread_setname_np(pthread_self(), text);
    else if (is(verb, "at")) elapsed = value(0); /* NANOSECONDS since the start */
    else if (is(verb, "after")) elapsed += value(0);
    else if (is(verb, "late")) origin += value(0); /* NANOSECONDS: shifts all later times */
    else if (is(verb, "ranks")) fork_ranks(value(0));
    else if (is(verb, "rank")) text && *text ? setenv("RANK", text, 1) : unsetenv("RANK");
    else if (is(verb, "flood")) flood((void *)value(0)); /* STEPS */
    else if (is(verb, "threads")) flood_on_threads(value(0), (long)value(1)); /* COUNT STEPS */
    else if (is(verb, "unique")) mark_unique(value(0), words[1]); /* COUNT PREFIX */
    else if (is(verb, "print")) dprintf(1, "%" PRIu64 " %ld ", result, caller); /* of the last call */
    else if (is(verb, "run")) assert(system(text) == 0);
    else if (is(verb, "play")) play(text); /* PATH of a script */
    else if (is(verb, "become")) execl(self, self, text, (char *)NULL), abort(); /* SCRIPT: with the same pid */
    else if (is(verb, "die")) _exit(0);
    else thread < 0 ? call() : call_on_thread();
}

static const char *decode(const char *word, char *text) {
    char *end = text;
    for (const char *at = word; *at && !is(word, "%"); at++) {
        char digits[3] = {0};
        if (*at == '%') digits[0] = *++at, digits[1] = *++at;
        *end++ = *digits ? (char)strtol(digits, NULL, 16) : *at;
    }
    *end = 0;
    return is(word, "-") ? NULL : text;
}

static void obey(char *script) {
    /* Every call gets the same buffers, which are spoilt after it. */
    static char texts[MAX_WORDS][MAX_TEXT + 1];
    for (char *command, *rest; (command = strsep(&script, ";\n"));) {
        if (!(verb = strtok_r(command, " ", &rest))) continue;
        memset(words, 0, sizeof words);
        word_count = 0;
        for (char *word; (word = strtok_r(NULL, " ", &rest)); word_count++) {
            assert(word_count < MAX_WORDS);
            words[word_count] = decode(word, texts[word_count]);
        }
        direct();
        for (int at = 0; at < word_count; at++) memset(texts[at], '!', strlen(texts[at]));
    }
}

static void converse(void) {
    char line[4096];
    int orders[2], answers[2];
    assert(!pipe(orders) && !pipe(answers));
    pid_t peer = fork();
    if (!peer) {
        close(orders[1]);
        while (read(orders[0], line, sizeof line) > 0) obey(line), assert(write(answers[1], "", 1) == 1);
        return;
    }
    close(answers[1]);
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line + 5;
        if (!strncmp(line, "peer ", 5) || !strncmp(line, "both ", 5)) {
            assert(write(orders[1], rest, strlen(rest) + 1) > 0);
            if (line[0] == 'b') obey(rest);
            assert(read(answers[0], line, 1) == 1);
        } else if (!strncmp(line, "fork ", 5) || !strncmp(line, "exec ", 5)) {
            pid_t child = fork();
            if (!child && line[0] == 'e') execl(self, self, rest, (char *)NULL), abort();
            if (!child) obey(rest), _exit(0);
            reap(child);
        } else {
            obey(line);
        }
        dprintf(1, "done\n");
    }
    close(orders[1]);
    reap(peer);
}

int main(int argc, char **argv) {
    self = argv[0];
    origin = now_ns(CLOCK_MONOTONIC);
    sem_init(&done, 0, 0);
    argc > 1 ? obey(strdup(argv[1])) : converse();
    return 0;
}
