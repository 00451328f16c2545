/* A first-fit sub-allocator that reports to msTX, and a small server with a leak for `mstx memory` to find.
 *
 *     cc -Iinclude examples/arena.c -o arena -ldl
 *     mstx collect ./arena
 *     mstx memory
 *
 * `./arena fixed` runs without the leak.
 */
#include <mstx/ms_tools_ext.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The arena is a row of blocks, each behind a header. */
typedef struct {
    size_t size;
    bool is_used;
} Header;

static Header arena[1 << 16];
static Header *const arena_end = arena + sizeof arena / sizeof *arena;
static mstxDomainHandle_t domain;
static mstxMemHeapHandle_t heap;

static Header *next(Header *block) {
    return block + 1 + block->size / sizeof(Header);
}

static void arena_open(void) {
    arena[0].size = sizeof arena - sizeof(Header);
    domain = mstxDomainCreateA("arena");
    mstxMemVirtualRangeDesc_t range = {.ptr = arena, .size = sizeof arena};
    heap = mstxMemHeapRegister(domain, &(mstxMemHeapDesc_t){.typeSpecificDesc = &range});
}

static void *arena_allocate(size_t bytes) {
    size_t size = (bytes + sizeof(Header) - 1) / sizeof(Header) * sizeof(Header);
    for (Header *block = arena; block < arena_end; block = next(block)) {
        if (block->is_used) continue;
        while (next(block) < arena_end && !next(block)->is_used) block->size += sizeof(Header) + next(block)->size;
        if (block->size < size) continue;
        size_t spare = block->size - size;
        *block = (Header){size, true};
        if (spare > 0) *next(block) = (Header){spare - sizeof(Header), false};

        mstxMemVirtualRangeDesc_t range = {.ptr = block + 1, .size = bytes};
        mstxMemRegionsRegisterBatch_t batch = {.heap = heap, .regionCount = 1, .regionDescArray = &range};
        mstxMemRegionsRegister(domain, &batch);
        return block + 1;
    }
    fputs("the arena is full\n", stderr);
    exit(1);
}

static void arena_free(void *memory) {
    /* Report first: once the block is free, another thread could take it and report that. */
    mstxMemRegionRef_t region = {.refType = MSTX_MEM_REGION_REF_TYPE_POINTER, .pointer = memory};
    mstxMemRegionsUnregister(domain, &(mstxMemRegionsUnregisterBatch_t){.refCount = 1, .refArray = &region});
    ((Header *)memory)[-1].is_used = false;
}

static bool is_fixed;

/* Returns a copy of the request, or null if it is malformed. */
static char *parse(const char *request) {
    mstxRangeId range = mstxRangeStartA("parse", NULL);
    char *copy = arena_allocate(4096);
    snprintf(copy, 4096, "%s", request);
    if (strncmp(copy, "GET ", 4) != 0) {
        if (is_fixed) arena_free(copy); /* The leak: this path forgets the copy. */
        copy = NULL;
    }
    mstxRangeEnd(range);
    return copy;
}

static char *respond(const char *request) {
    mstxRangeId range = mstxRangeStartA("respond", NULL);
    char *response = arena_allocate(16384);
    snprintf(response, 16384, "200 %s", request + 4);
    mstxRangeEnd(range);
    return response;
}

int main(int count, char **words) {
    is_fixed = count > 1 && strcmp(words[1], "fixed") == 0;
    const char *requests[] = {"GET /index", "GET /about", "BREW /coffee", "GET /news"};
    arena_open();
    for (int step = 1; step <= 10; step++) {
        char name[32], *responses[4];
        int served = 0;
        snprintf(name, sizeof name, "step %d", step);
        mstxRangeId range = mstxRangeStartA(name, NULL);
        for (int index = 0; index < 4; index++) {
            char *request = parse(requests[index]);
            if (!request) continue;
            responses[served++] = respond(request);
            arena_free(request);
        }
        while (served > 0) arena_free(responses[--served]);
        mstxRangeEnd(range);
    }
    return 0;
}
