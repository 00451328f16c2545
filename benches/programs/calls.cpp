// calls SCENARIO CALLS: the C++ wrapper's mark or range, over 200 names of 24 bytes.
#include <mstx/mstx.hpp>

#include "measure.h"

static void run(bool is_range, char **names, long calls) {
    for (long round = calls / (is_range ? 400 : 200); round > 0; round--) {
        if (is_range) {
            for (int name = 0; name < 200; name++) mstx::ScopedRange range(names[name]);
        } else {
            for (int name = 0; name < 200; name++) mstx::mark(names[name]);
        }
    }
}

int main(int count, char **arguments) {
    if (count < 3) return 2;
    const bool is_range = !strcmp(arguments[1], "range");
    const long calls = atol(arguments[2]), timed = calls - calls / 10;
    char **names = make_names(200, 24);
    run(is_range, names, calls - timed);
    const double start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    run(is_range, names, timed);
    print_result(calls, calls, (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / double(timed));
}
