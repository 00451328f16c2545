/* What the fault programs share. With TAKE_KEYS set, the cheap pthread keys are gone before they attach. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <mstx/ms_tools_ext.h>

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

__attribute__((constructor(101))) static void take_keys(void) {
    pthread_key_t key;
    for (int taken = 0; getenv("TAKE_KEYS") && taken < 40; taken++) pthread_key_create(&key, NULL);
}

static inline int is(const char *word, const char *expected) { return strcmp(word, expected) == 0; }

static inline uint64_t now_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

__attribute__((format(printf, 1, 2))) static inline void mark(const char *format, ...) {
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    mstxMarkA(message, NULL);
}

static inline pthread_t start_thread(void *(*run)(void *), long argument) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 * 1024);
    assert(pthread_create(&thread, &attributes, run, (void *)argument) == 0);
    pthread_attr_destroy(&attributes);
    return thread;
}

static inline void reap(pid_t child) {
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0);
}

/* A number from /proc/self/status, such as "VmHWM:". */
static inline long status_field(const char *name) {
    char line[256];
    long value = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, name, strlen(name)) == 0) value = atol(line + strlen(name));
    }
    fclose(status);
    return value;
}

static inline long count_mappings(void) {
    long lines = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int byte; (byte = getc(maps)) != EOF;) lines += byte == '\n';
    fclose(maps);
    return lines;
}

static inline long count_descriptors(void) {
    long count = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++) count += fcntl(descriptor, F_GETFD) != -1;
    return count;
}

static inline void print_footprint(void) {
    printf("peak_kib %ld\nmappings %ld\n", status_field("VmHWM:"), count_mappings());
}
