/* A tool that prints every argument of every slot. It includes none of our headers, and reads
 * descriptors by offset, so it sees the ABI as someone else's binary does.
 *
 * FOREIGN_TOOL=refuse makes it refuse, and FOREIGN_TOOL=core fills only the first three slots.
 * It calls the program's during_load and during_attach, where those are exported. */
#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void (*Function)(void);
typedef int (*GetTable)(int module, Function ***table, unsigned *size);
typedef uint64_t Word;

extern void during_load(void) __attribute__((weak));
extern void during_attach(void) __attribute__((weak));

#define X "%#" PRIx64
#define SAY(...) (printf(__VA_ARGS__), fflush(stdout))

static Word u64_at(Word base, Word offset) { return *(const uint64_t *)(base + offset); }
static Word u32_at(Word base, Word offset) { return *(const uint32_t *)(base + offset); }
static const char *text(const char *string) { return string ? string : "NULL"; }

static void print_range(Word range) {
    SAY(" [" X " " X " " X "]", u32_at(range, 0), u64_at(range, 8), u64_at(range, 16));
}
static void print_ref(Word ref) { SAY(" [" X " " X "]", u32_at(ref, 0), u64_at(ref, 8)); }

/* Ids start at 0, as one real tool's do, and then need all 64 bits. */
static Word next_id(void) {
    static Word count;
    return __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED) * 0x100000001;
}

static void mark(const char *message, Word stream) { SAY("mark %s " X "\n", text(message), stream); }
static Word start(const char *message, Word stream) {
    SAY("start %s " X "\n", text(message), stream);
    return next_id();
}
static void end(Word id) { SAY("end " X "\n", id); }
static void tool_id(Word *id) { *id = 0x1003; }

static Word domain_create(const char *name) {
    SAY("domain_create %s\n", text(name));
    return 0xd0000000d;
}
static void domain_destroy(Word domain) { SAY("domain_destroy " X "\n", domain); }
static void domain_mark(Word domain, const char *message, Word stream) {
    SAY("domain_mark " X " %s " X "\n", domain, text(message), stream);
}
static Word domain_start(Word domain, const char *message, Word stream) {
    SAY("domain_start " X " %s " X "\n", domain, text(message), stream);
    return next_id();
}
static void domain_end(Word domain, Word id) { SAY("domain_end " X " " X "\n", domain, id); }

static Word heap_register(Word domain, Word desc) {
    SAY("heap_register " X " " X " " X, domain, u32_at(desc, 0), u32_at(desc, 4));
    print_range(u64_at(desc, 8));
    SAY("\n");
    return 0xe0000000e;
}
static void heap_unregister(Word domain, Word heap) { SAY("heap_unregister " X " " X "\n", domain, heap); }
static void regions_register(Word domain, Word batch) {
    Word *handles = (Word *)u64_at(batch, 32);
    SAY("regions_register " X " " X " " X, domain, u64_at(batch, 0), u32_at(batch, 8));
    for (Word i = 0; i < u64_at(batch, 16); i++) {
        print_range(u64_at(batch, 24) + 24 * i);
        if (handles && !getenv("FOREIGN_TOOL_GIVES_NO_HANDLES")) handles[i] = 0xf0 + i;
    }
    SAY("\n");
}
static void regions_unregister(Word domain, Word batch) {
    SAY("regions_unregister " X, domain);
    for (Word i = 0; i < u64_at(batch, 0); i++) print_ref(u64_at(batch, 8) + 16 * i);
    SAY("\n");
}
static void permissions(Word domain, Word batch) {
    SAY("permissions " X, domain);
    for (Word i = 0; i < u64_at(batch, 0); i++) {
        SAY(" " X, u32_at(u64_at(batch, 8), 24 * i));
        print_ref(u64_at(batch, 8) + 24 * i + 8);
    }
    SAY("\n");
}

#ifdef AS_COLLECTOR
int mstxCollectorBegin(const char *folder) { return SAY("begin\n"), !folder; }
void mstxCollectorEnd(void) { SAY("finish\n"); }
void mstxCollectorPause(void) { SAY("pause\n"); }
void mstxCollectorResume(void) { SAY("resume\n"); }
void mstxCollectorCountDropped(Word count) { SAY("dropped " X "\n", count); }
#endif

__attribute__((constructor)) static void on_load(void) {
    if (during_load) during_load();
}

int InitInjectionMstx(GetTable get) {
    const Function functions[3][5] = {
        {(Function)mark, (Function)start, (Function)end, (Function)tool_id},
        {(Function)domain_create, (Function)domain_destroy, (Function)domain_mark, (Function)domain_start,
         (Function)domain_end},
        {(Function)heap_register, (Function)heap_unregister, (Function)regions_register,
         (Function)regions_unregister, (Function)permissions}};
    const char *behaviour = text(getenv("FOREIGN_TOOL"));
    Function **table;
    unsigned size;

    assert(get(0, &table, &size) == 1 && get(4, &table, &size) == 1 && get(0x7fffffff, &table, &size) == 1);
    assert(get(1, NULL, &size) == 1 && get(1, &table, NULL) == 1);
    if (get(1, &table, &size) != 0) return 0;
    for (int module = 1; module <= 3; module++) {
        assert(get(module, &table, &size) == 0 && size == (module == 1 ? 5u : 6u));
        assert(!table[0] && !table[size]);
        for (unsigned slot = 1; slot < size; slot++) {
            if (!strcmp(behaviour, "core") && (module > 1 || slot > 3)) continue;
            *table[slot] = functions[module - 1][slot - 1];
        }
    }
    if (during_attach) during_attach();
    SAY("attach\n");
    errno = ENOTRECOVERABLE;
    return !strcmp(behaviour, "refuse");
}
