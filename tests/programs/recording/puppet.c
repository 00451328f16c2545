/* Makes the calls that each line of its input names, and answers each line with "done".
 * A line is commands with semicolons between them, after an optional word that says who obeys:
 *   peer   a worker that was forked at the start       fork   a new child       exec   a new program
 *   both   the peer and this process, at the same time
 */
#include <mstx/ms_tools_ext.h>

#include <assert.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static mstxRangeId open_ranges[64];
static int depth;
static mstxMemHeapHandle_t heap;

/* Three calls a step. Each mark holds its step's number, so what is kept can be told from what is not. */
static void *flood(void *steps) {
    static long next;
    mstxDomainHandle_t domain = mstxDomainCreateA("flood");
    for (long step = 0; step < (long)steps; step++) {
        char text[64];
        snprintf(text, sizeof text, "number %ld of a long job", __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED));
        mstxRangeId id = mstxDomainRangeStartA(domain, "work", NULL);
        mstxDomainMarkA(domain, text, NULL);
        mstxDomainRangeEnd(domain, id);
    }
    return NULL;
}

static void flood_on_threads(long count, long steps) {
    pthread_t threads[64];
    for (long i = 0; i < count; i++) assert(!pthread_create(&threads[i], NULL, flood, (void *)steps));
    for (long i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

static void use_pool(int is_heap) {
    mstxMemVirtualRangeDesc_t range = {0, (void *)0x10000, is_heap ? 4096 : 256};
    mstxMemHeapDesc_t desc = {MSTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR, MSTX_MEM_TYPE_VIRTUAL_ADDRESS, &range};
    mstxMemRegionsRegisterBatch_t batch = {heap, MSTX_MEM_TYPE_VIRTUAL_ADDRESS, 1, &range, NULL};
    if (is_heap) heap = mstxMemHeapRegister(mstxDomainCreateA("pool"), &desc);
    else mstxMemRegionsRegister(mstxDomainCreateA("pool"), &batch);
}

static void obey(char *line) {
    for (char *command; (command = strsep(&line, ";\n"));) {
        char verb[16] = "", first[64] = "", second[64] = "";
        uint64_t id;
        if (sscanf(command, "%15s %63s %63s", verb, first, second) < 1) continue;
        else if (!strcmp(verb, "mark")) mstxMarkA(first, NULL);
        else if (!strcmp(verb, "in")) mstxDomainMarkA(mstxDomainCreateA(first), second, NULL);
        else if (!strcmp(verb, "start")) open_ranges[depth++] = mstxRangeStartA(first, NULL);
        else if (!strcmp(verb, "end")) mstxRangeEnd(open_ranges[--depth]);
        else if (!strcmp(verb, "pause")) mstxPause();
        else if (!strcmp(verb, "resume")) mstxResume();
        else if (!strcmp(verb, "flood")) flood((void *)atol(first));
        else if (!strcmp(verb, "threads")) flood_on_threads(atol(first), atol(second));
        else if (!strcmp(verb, "heap") || !strcmp(verb, "region")) use_pool(verb[0] == 'h');
        else if (!strcmp(verb, "tool")) mstxGetToolId(&id), dprintf(1, "%" PRIu64 " ", id);
        else abort();
    }
}

static void finish(pid_t child) {
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv) {
    char line[4096];
    int orders[2], answers[2];
    if (argc > 1) return obey(argv[1]), 0;
    assert(!pipe(orders) && !pipe(answers));
    pid_t peer = fork();
    if (!peer) {
        close(orders[1]);
        while (read(orders[0], line, sizeof line) > 0) obey(line), assert(write(answers[1], "", 1) == 1);
        return 0;
    }
    close(answers[1]);
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line + 5;
        if (!strncmp(line, "peer ", 5) || !strncmp(line, "both ", 5)) {
            assert(write(orders[1], rest, strlen(rest) + 1) > 0);
            if (line[0] == 'b') obey(rest);
            assert(read(answers[0], line, 1) == 1);
        } else if (!strncmp(line, "fork ", 5) || !strncmp(line, "exec ", 5)) {
            pid_t child = fork();
            if (!child && line[0] == 'e') execl(argv[0], argv[0], rest, NULL), abort();
            if (!child) obey(rest), _exit(0);
            finish(child);
        } else {
            obey(line);
        }
        dprintf(1, "done\n");
    }
    close(orders[1]);
    finish(peer);
    return 0;
}
