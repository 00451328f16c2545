/* paused_heaps own|capture|never COUNT: heaps come and go while nothing is recorded, and are used afterwards. */
#include "faults.h"
#include "memory/pool.h"

static int is_own;
static mstxRangeId window;

static void open_window(void) {
    if (is_own) mstxResume();
    else window = mstxRangeStartA("window", NULL);
}

static void close_window(void) {
    if (is_own) mstxPause();
    else mstxRangeEnd(window);
}

int main(int argc, char **argv) {
    assert(argc == 3);
    is_own = is(argv[1], "own");
    mstxDomainHandle_t pool = mstxDomainCreateA("pool"), framework = mstxDomainCreateA("ptaCaching");
    mstxMemHeapHandle_t first = NULL;
    for (long at = 1; at <= atol(argv[2]); at++) first = add_heap(pool, 0, at << 20, 4096);
    for (long round = 1; round <= 10000; round++) {
        mstxMemHeapUnregister(pool, add_heap(pool, 0, 4096, 4096));
        add_heap(framework, 0, 0, round);
    }
    open_window();
    add_region(pool, first, 0, atol(argv[2]) << 20, 256);
    close_window();
    mstxMemHeapUnregister(pool, first);
    mstxMemHeapHandle_t second = add_heap(pool, 1, 4096, 512);
    open_window();
    add_region(pool, second, 1, 4096, 64);
    release(pool, at(4096));
    return 0;
}
