/* What the C and C++ benchmark programs share: clocks, names, and the line that the driver reads. */
#ifndef MEASURE_H
#define MEASURE_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static inline double clock_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* `count` distinct names of `length` bytes, with a number in the middle as real ones have. */
static inline char **make_names(size_t count, size_t length) {
    static const char words[] = "model.decoder.layers.self_attention.projection.forward.";
    char **names = (char **)malloc(count * sizeof *names);
    char *text = (char *)malloc(count * (length + 1));
    for (size_t name = 0; name < count; name++, text += length + 1) {
        for (size_t at = 0; at < length; at++) text[at] = words[at % (sizeof words - 1)];
        for (size_t rest = name, digit = 0; digit < 5; digit++, rest /= 10)
            text[(length - 5) / 2 + 4 - digit] = (char)('0' + rest % 10);
        text[length] = 0;
        names[name] = text;
    }
    return names;
}

static inline long peak_resident_kib(void) {
    char line[256];
    long kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &kib);
    if (status) fclose(status);
    return kib;
}

/* `calls` is all that were made, the warm-up included, and `events` how many of them a trace must hold. */
static inline void print_result(long calls, long events, double ns) {
    printf("{\"calls\": %ld, \"events\": %ld, \"ns\": %.3f, \"peak_kib\": %ld}\n", calls, events, ns,
           peak_resident_kib());
}

#endif
