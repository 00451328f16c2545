/* A client with tables of the given sizes (0 for a missing module) and, optionally, one null entry in
 * each. It attaches MSTX_INJECTION_PATH, then calls every slot that the tool filled. */
#include <mstx/ms_tools_ext.h>

#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROOM = 12 };

static unsigned sizes[4], hole;
static mstxFuncPointer slots[4][ROOM], *tables[4][ROOM];

/* Entries at 0 and past the size are writable too, so that a stray write shows. */
static int get_table(mstxFuncModule module, mstxFuncTable *table, unsigned *size) {
    if (module < 1 || module > 3 || !sizes[module]) return MSTX_FAIL;
    for (unsigned slot = 0; slot < ROOM; slot++) {
        tables[module][slot] = hole && slot == hole ? NULL : &slots[module][slot];
    }
    *table = tables[module];
    *size = sizes[module];
    return MSTX_SUCCESS;
}

int main(int argc, char **argv) {
    assert(argc == 5);
    for (int module = 1; module <= 3; module++) sizes[module] = (unsigned)atoi(argv[module]);
    hole = (unsigned)atoi(argv[4]);
    void *tool = dlopen(getenv("MSTX_INJECTION_PATH"), RTLD_LAZY);
    assert(tool);
    mstxInitInjectionFunc initialise = (mstxInitInjectionFunc)dlsym(tool, "InitInjectionMstx");
    assert(initialise(NULL) == MSTX_FAIL && initialise(get_table) == MSTX_SUCCESS);

    setvbuf(stdout, NULL, _IONBF, 0);
    for (int module = 1; module <= 3; module++) {
        for (int slot = 0; slot < ROOM; slot++) {
            uint64_t id = 0;
            if (!slots[module][slot]) continue;
            printf("%d.%d ", module, slot);
            /* Every function takes at most three words, and accepts these. */
            ((void (*)(uint64_t *, void *, void *))slots[module][slot])(&id, NULL, NULL);
            if (id) puts("tool_id");
        }
    }
    return 0;
}
