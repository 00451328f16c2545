/* Does something awkward while foreign_tool.c attaches. The argument says what. */
#include <mstx/ms_tools_ext.h>

#include <assert.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4 };

static const char *scenario;
static pthread_t threads[THREADS];
static pid_t child = -1;

static int is(const char *name) { return !strcmp(scenario, name); }

static void *mark(void *message) {
    mstxMarkA(message, NULL);
    return NULL;
}

static void call_too_early(void) {
    uint64_t tool = 99;
    mstxMarkA("too early", NULL);
    mstxGetToolId(&tool);
    mstxPause();
    assert(tool == 0 && !mstxDomainCreateA("too early"));
}

static void reap_child(void) {
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0);
}

static void *fork_and_call(void *unused) {
    if ((child = fork()) == 0) {
        alarm(4); /* Sooner than a waiter gives up. */
        call_too_early();
        _exit(0);
    }
    reap_child();
    return unused;
}

static void run_thread(void *(*function)(void *), void *argument) {
    assert(pthread_create(&threads[0], NULL, function, argument) == 0 && pthread_join(threads[0], NULL) == 0);
}

void during_load(void) {
    if (is("call-from-constructor")) call_too_early();
}

void during_attach(void) {
    if (is("call")) call_too_early();
    if (is("join-a-caller")) run_thread(mark, "too early");
    if (is("fork-on-another-thread")) run_thread(fork_and_call, NULL);
    if (is("fork")) {
        if ((child = fork()) == 0) {
            call_too_early();
        } else {
            reap_child();
        }
    }
    if (is("other-threads")) {
        for (int i = 0; i < THREADS; i++) assert(pthread_create(&threads[i], NULL, mark, "first") == 0);
        usleep(100000); /* Time for a thread that wrongly does not wait to show itself. */
    }
}

int main(int argc, char **argv) {
    assert(argc == 2);
    scenario = argv[1];
    mstxMarkA(is("other-threads") ? "first" : "main", NULL);
    for (int i = 0; i < THREADS && is("other-threads"); i++) pthread_join(threads[i], NULL);
    return 0;
}
