/* clocks SCENARIO STEPS STEP_NS: nested ranges around marks. Prints the monotonic times around each mark.
 *
 * `real` leaves the clocks alone. `skewed` makes the monotonic clock gain 100 ppm on the real counter, and then
 * leap. The others, on x86-64, trap every reading of the counter and simulate both clocks, so that they are exact
 * and hours take no time. Their fault starts halfway. */
#include "faults.h"

#include <sys/prctl.h>
#include <ucontext.h>

static const char *scenario = "real";
static uint64_t simulated, fault_time, wall_offset, counter_readings;

static uint64_t since_fault(uint64_t time) { return fault_time && time > fault_time ? time - fault_time : 0; }

int clock_gettime(clockid_t clock, struct timespec *result) {
    static __typeof__(clock_gettime) *real;
    if (!real) real = (__typeof__(real))dlsym(RTLD_NEXT, "clock_gettime");
    uint64_t time;
    if (simulated) {
        time = simulated += 20;
        if (clock == CLOCK_REALTIME) time += wall_offset;
        if (clock == CLOCK_REALTIME && is(scenario, "wall_step") && fault_time) time -= 3600000000000;
    } else {
        real(clock, result);
        time = (uint64_t)result->tv_sec * 1000000000 + result->tv_nsec;
        static uint64_t first;
        if (is(scenario, "skewed") && clock == CLOCK_MONOTONIC) {
            first = first ? first : time;
            time += (time - first) / 10000 + (fault_time ? 5000000000 : 0);
        }
    }
    *result = (struct timespec){time / 1000000000, time % 1000000000};
    return 0;
}

static inline uint64_t simulated_counter(void) {
    uint64_t late = since_fault(simulated);
    counter_readings++;
    if (is(scenario, "coarse")) return simulated / 40;
    if (is(scenario, "reset") && late) return 3 * late;
    if (is(scenario, "jump") && late) return 3 * simulated + (1ull << 40);
    return 3 * (simulated + (is(scenario, "fast") ? late / 10000 : 0) - (is(scenario, "slow") ? late / 10000 : 0));
}

#ifdef __x86_64__
static void emulate_rdtsc(int signal, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    (void)signal, (void)info;
    assert(memcmp((void *)registers[REG_RIP], "\x0f\x31", 2) == 0);
    uint64_t ticks = simulated_counter();
    registers[REG_RAX] = (uint32_t)ticks;
    registers[REG_RDX] = ticks >> 32;
    registers[REG_RIP] += 2;
}

static void simulate(void) {
    wall_offset = now_ns(CLOCK_REALTIME) - now_ns(CLOCK_MONOTONIC);
    simulated = now_ns(CLOCK_MONOTONIC);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = emulate_rdtsc, .sa_flags = SA_SIGINFO}, NULL);
    assert(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
}
#else
static void simulate(void) { abort(); }
#endif

int main(int argc, char **argv) {
    assert(argc == 4);
    scenario = argv[1];
    long steps = atol(argv[2]), step_ns = atol(argv[3]);
    if (!is(scenario, "real") && !is(scenario, "skewed")) simulate();
    for (long step = 0; step < steps; step++) {
        if (step == steps / 2) fault_time = now_ns(CLOCK_MONOTONIC);
        /* A leap that the counter does not share shows within a millisecond. */
        if (step == steps / 2 && !simulated) usleep(is(scenario, "skewed") ? 2000 : 0);
        mstxRangeId outer = mstxRangeStartA("outer", NULL), inner = mstxRangeStartA("inner", NULL);
        uint64_t before = now_ns(CLOCK_MONOTONIC);
        mstxMarkA("tick", NULL);
        printf("%" PRIu64 " %" PRIu64 "\n", before, now_ns(CLOCK_MONOTONIC));
        mstxRangeEnd(inner);
        mstxRangeEnd(outer);
        if (simulated) simulated += step_ns;
        while (now_ns(CLOCK_MONOTONIC) < before + step_ns) continue;
    }
    assert(!simulated || counter_readings > 0);
    return 0;
}
