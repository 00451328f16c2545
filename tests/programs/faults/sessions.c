/* sessions FOLDER COUNT MARKS: records COUNT sessions in turn, while another thread never stops calling. */
#include "faults.h"

static int is_over;

static void *keep_calling(void *unused) {
    while (!__atomic_load_n(&is_over, __ATOMIC_RELAXED)) {
        for (int call = 0; call < 100; call++) mstxRangeEnd(mstxRangeStartA("background", NULL));
        usleep(100);
    }
    return unused;
}

int main(int argc, char **argv) {
    char folder[4096];
    assert(argc == 4);
    mstxDomainCreateA("attached");
    void *collector = dlopen(getenv("MSTX_INJECTION_PATH"), RTLD_NOW);
    int (*begin)(const char *) = dlsym(collector, "mstxCollectorBegin");
    void (*end)(void) = dlsym(collector, "mstxCollectorEnd");
    pthread_t background = start_thread(keep_calling, 0);
    for (long session = 0; session < atol(argv[2]); session++) {
        snprintf(folder, sizeof folder, "%s/%ld", argv[1], session);
        assert(begin(folder) == 0);
        for (int step = 0; step < atoi(argv[3]); step++) mark("session %ld", session);
        end();
        if (session == 20) printf("early_kib %ld\n", status_field("VmSize:"));
    }
    __atomic_store_n(&is_over, 1, __ATOMIC_RELAXED);
    pthread_join(background, NULL);
    print_footprint();
    printf("late_kib %ld\n", status_field("VmSize:"));
    return 0;
}
