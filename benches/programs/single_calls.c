/* Times calls one at a time.
 *   single_calls paced SECONDS   a million marks a second: the tail of their times
 *   single_calls cold CALLS      10 us apart, with the caches and branch predictors used for other work
 *   single_calls first 1         the first call, which attaches the tool and creates the trace */
#include <mstx/ms_tools_ext.h>

#include "measure.h"

enum { LONGEST_COUNTED_NS = 1000000, OTHER_WORK_BYTES = 64 << 20 };
static unsigned counts[LONGEST_COUNTED_NS + 1];

static long percentile(long calls, double share) {
    long ns = 0;
    for (long seen = counts[0]; (double)seen < share * (double)calls; seen += counts[ns]) ns++;
    return ns;
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    const int is_paced = !strcmp(arguments[1], "paced"), is_first = !strcmp(arguments[1], "first");
    const long calls = atol(arguments[2]) * (is_paced ? 1000000 : 1);
    char **names = make_names(200, 24);
    volatile unsigned char *other = calloc(OTHER_WORK_BYTES, 1);
    unsigned random = 1;
    double longest = 0, total = 0;
    if (!is_first) mstxMarkA(names[0], NULL);
    for (long call = 0; call < calls; call++) {
        double before = clock_ns(CLOCK_MONOTONIC);
        mstxMarkA(names[call % 200], NULL);
        double ns = clock_ns(CLOCK_MONOTONIC) - before;
        counts[ns < LONGEST_COUNTED_NS ? (long)ns : LONGEST_COUNTED_NS]++;
        longest = ns > longest ? ns : longest;
        total += ns;
        while (clock_ns(CLOCK_MONOTONIC) - before < (is_paced ? 950 : 10000))
            for (int touch = 0; !is_paced && touch < 256; touch++)
                if ((random = random * 1664525 + 1013904223) >> 31) other[(random >> 4) % OTHER_WORK_BYTES]++;
    }
    printf("{\"calls\": %ld, \"events\": %ld, \"ns\": %.1f, \"p50_ns\": %ld, \"p9999_ns\": %ld, \"max_ns\": %.0f}\n",
           calls, calls + !is_first, total / (double)calls, percentile(calls, 0.5), percentile(calls, 0.9999), longest);
}
