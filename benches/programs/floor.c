/* The floor: a tool that reads the cycle counter on every event and keeps nothing. */
#define MSTX_NO_IMPL
#include <mstx/ms_tools_ext.h>

static uint64_t ticks(void) {
    uint64_t value;
#if defined(__x86_64__)
    value = __builtin_ia32_rdtsc();
#else
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(value));
#endif
    return value | 1;
}

/* A counter is in no table. */
uint64_t mstxCollectorCounter(void) { return ticks(); }

int InitInjectionMstx(mstxGetModuleFuncTableFunc get) {
    for (int module = MSTX_API_MODULE_CORE; module < MSTX_API_MODULE_SIZE; module++) {
        mstxFuncTable table;
        unsigned size;
        if (get((mstxFuncModule)module, &table, &size) != MSTX_SUCCESS) continue;
        /* On both processors a function may ignore its arguments, so one serves every slot. */
        for (unsigned slot = 1; slot < size; slot++) *table[slot] = (mstxFuncPointer)ticks;
    }
    return MSTX_SUCCESS;
}
