/* Makes the calls on standard input, one at a time, and prints each one's result and thread id. It is valid C
 * and C++. With LIBRARY defined it opens that, and calls through dlsym. support/calls.py writes the lines:
 *
 *     THREAD OPERATION DOMAIN NUMBER TEXT
 *
 * DOMAIN and NUMBER are literals, or @N for the result of line N, or %N for its low half. A DOMAIN of - picks the
 * function that takes none. TEXT is - for null, or else x and hexadecimal. */
#include "faults.h"

#ifdef LIBRARY
#define CALL(name) ((name##Func)dlsym(library, #name))
static void *library;
#else
#define CALL(name) name
#endif

enum { THREADS = 4, MAX_LINES = 20000, MAX_TEXT = 1 << 20 };

static uint64_t results[MAX_LINES];
static int line_number;
static char operation[16], domain_word[32], number_word[32], digits[2 * MAX_TEXT + 2], text[MAX_TEXT + 1];
static sem_t turns[THREADS], done;

static uint64_t value_of(const char *word) {
    if (*word != '@' && *word != '%') return strtoull(word, NULL, 10);
    return *word == '@' ? results[atoi(word + 1)] : (uint32_t)results[atoi(word + 1)];
}

static const char *decode_text(void) {
    size_t length = strlen(digits) / 2;
    for (size_t at = 0; at < length; at++) {
        char pair[] = {digits[1 + 2 * at], digits[2 + 2 * at], 0};
        text[at] = (char)strtol(pair, NULL, 16);
    }
    text[length] = 0;
    return *digits == '-' ? NULL : text;
}

static uint64_t call(const char *message) {
    mstxDomainHandle_t domain = (mstxDomainHandle_t)value_of(domain_word);
    uint64_t number = value_of(number_word), result = 0;
    aclrtStream stream = (aclrtStream)number;
    int is_plain = is(domain_word, "-");
    errno = EDOM;
    if (is(operation, "mark")) {
        is_plain ? CALL(mstxMarkA)(message, stream) : CALL(mstxDomainMarkA)(domain, message, stream);
    } else if (is(operation, "start")) {
        result = is_plain ? CALL(mstxRangeStartA)(message, stream) : CALL(mstxDomainRangeStartA)(domain, message, stream);
    } else if (is(operation, "end")) {
        is_plain ? CALL(mstxRangeEnd)(number) : CALL(mstxDomainRangeEnd)(domain, number);
    }
    if (is(operation, "create")) result = (uintptr_t)CALL(mstxDomainCreateA)(message);
    if (is(operation, "destroy")) CALL(mstxDomainDestroy)(domain);
    if (is(operation, "tool")) CALL(mstxGetToolId)(&result);
    if (is(operation, "pause")) mstxPause();
    if (is(operation, "resume")) mstxResume();
    assert(errno == EDOM);
    return result;
}

static void *serve(void *number) {
    for (int is_leaving = 0; !is_leaving; sem_post(&done)) {
        sem_wait(&turns[(long)number]);
        results[line_number] = call(decode_text());
        memset(text, '!', strlen(text));
        printf("%" PRIu64 " %ld\n", results[line_number], syscall(SYS_gettid));
        is_leaving = is(operation, "leave");
    }
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS] = {0};
    long thread;
#ifdef LIBRARY
    library = dlopen(LIBRARY, RTLD_NOW);
#endif
    sem_init(&done, 0, 0);
    for (; scanf("%ld %15s %31s %31s %s", &thread, operation, domain_word, number_word, digits) == 5; line_number++) {
        assert(line_number < MAX_LINES);
        if (!threads[thread]) {
            sem_init(&turns[thread], 0, 0);
            threads[thread] = start_thread(serve, thread);
        }
        sem_post(&turns[thread]);
        sem_wait(&done);
        if (is(operation, "leave")) {
            pthread_join(threads[thread], NULL);
            threads[thread] = 0;
        }
    }
    return 0;
}
