// endings HOW: records, and records again from everything that runs while it ends.
#include "faults.h"

#include <string>

namespace {

struct Farewell {
    const char *message;
    ~Farewell() { mstxMarkA(message, nullptr); }
};

Farewell at_exit{"static destructor"};
thread_local Farewell at_thread_exit{"thread-local destructor"};
pthread_key_t key;
long *completed;

__attribute__((destructor)) void unload() { mstxMarkA("destructor function", nullptr); }

// Sets its key again, so that libc runs it in each of its four rounds.
void destroy_key(void *value) {
    long round = (long)value;
    mark("key destructor %ld", round);
    if (round == 1 && getenv("LINGER")) usleep(1100000);
    if (round < 4) pthread_setspecific(key, (void *)(round + 1));
}

void *leave(void *) {
    mstxMarkA("thread", nullptr);
    (void)at_thread_exit.message;
    pthread_setspecific(key, (void *)1);
    return nullptr;
}

void *outlive(void *main_thread) {
    pthread_join((pthread_t)main_thread, nullptr);
    mstxMarkA("after main", nullptr);
    return nullptr;
}

void *keep_going(void *) {
    for (long call = 1;; call++) {
        mstxMarkA("running", nullptr);
        __atomic_store_n(completed, call, __ATOMIC_SEQ_CST);
        if (call % 64 == 0) usleep(1);
    }
    return nullptr;
}

}  // namespace

int main(int, char **argv) {
    const std::string how = argv[1];
    atexit([] { mstxMarkA("atexit", nullptr); });
    mstxRangeStartA("main", nullptr);
    pthread_key_create(&key, destroy_key);
    if (how == "destructors") {
        pthread_join(start_thread(leave, 0), nullptr);
    } else if (how == "pthread_exit") {
        start_thread(outlive, (long)pthread_self());
        pthread_setspecific(key, (void *)1);
        pthread_exit(nullptr);
    } else if (how == "running") {
        completed = (long *)mmap(nullptr, 8, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[2], O_RDWR), 0);
        start_thread(keep_going, 0);
        while (__atomic_load_n(completed, __ATOMIC_SEQ_CST) < 5000) usleep(100);
    } else {
        for (int step = 0; step < 3000; step++) mark("%0200d", step);
        if (how == "_exit") _exit(7);
        if (how == "abort") abort();
        *(volatile char *)mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    }
    return 0;
}
