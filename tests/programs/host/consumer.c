/* Uses known amounts of the host. Each line of its input is an order, answered with "done".
 * An order is a verb and a number, after an optional word that says who obeys:
 *   child   a new child, which is waited for          thread  a new thread named "spin) (ner", which stays
 *   keep    a new child, which stays until `reap`     orphan  a grandchild whose parent is gone, likewise
 */
#define _GNU_SOURCE
#include <mstx/ms_tools_ext.h>

#include <arpa/inet.h>
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char chunk[1 << 14];
static int leash[2], ready[2];

static long cpu_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static void send_to_self(long bytes) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int end = socket(AF_INET, SOCK_DGRAM, 0);
    assert(!bind(end, (void *)&address, length) && !getsockname(end, (void *)&address, &length));
    assert(!connect(end, (void *)&address, length));
    for (; bytes > 0; bytes -= sizeof chunk) assert(send(end, chunk, sizeof chunk, 0) > 0 && recv(end, chunk, sizeof chunk, 0) > 0);
}

static void transfer(long bytes, int is_write) {
    int file = open("/dev/zero", O_RDWR);
    for (; bytes > 0; bytes -= sizeof chunk) assert((is_write ? write(file, chunk, sizeof chunk) : read(file, chunk, sizeof chunk)) > 0);
    close(file);
}

static void obey(const char *order) {
    static char *volatile held;
    char verb[16];
    long amount;
    assert(sscanf(order, "%15s %ld", verb, &amount) == 2);
    mstxRangeId id = mstxRangeStartA(verb, NULL);
    if (!strcmp(verb, "spin")) for (long end = cpu_ms() + amount; cpu_ms() <= end;) {}
    else if (!strcmp(verb, "hold")) held = malloc(amount << 20), memset(held, 1, amount << 20);
    else if (!strcmp(verb, "read") || !strcmp(verb, "write")) transfer(amount << 20, verb[0] == 'w');
    else if (!strcmp(verb, "send")) send_to_self(amount << 20);
    else assert(!strcmp(verb, "nothing"));
    mstxRangeEnd(id);
}

static void *obey_and_stay(void *order) {
    char byte;
    obey(order);
    assert(write(ready[1], "", 1) == 1 && read(leash[0], &byte, 1) == 0);
    return NULL;
}

static void *named_thread(void *order) {
    pthread_setname_np(pthread_self(), "spin) (ner");
    return obey_and_stay(order);
}

int main(void) {
    char line[64], byte;
    assert(!pipe(leash) && !pipe(ready));
    while (fgets(line, sizeof line, stdin)) {
        char *order = strchr(line, ' ');
        pthread_t thread;
        if (!strncmp(line, "child", 5)) {
            if (!fork()) obey(order), _exit(0);
            wait(NULL);
        } else if (!strncmp(line, "thread", 6)) {
            assert(!pthread_create(&thread, NULL, named_thread, order) && read(ready[0], &byte, 1) == 1);
        } else if (!strncmp(line, "keep", 4) || !strncmp(line, "orphan", 6)) {
            if (!fork()) {
                if (line[0] == 'k' || !fork()) close(leash[1]), obey_and_stay(order);
                _exit(0);
            }
            if (line[0] == 'o') wait(NULL);
            assert(read(ready[0], &byte, 1) == 1);
        } else if (!strncmp(line, "reap", 4)) {
            close(leash[1]);
            while (wait(NULL) > 0) {}
        } else {
            obey(line);
        }
        dprintf(1, "done\n");
    }
    return 0;
}
