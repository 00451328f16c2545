/* reload LIBRARY FUNCTION COUNT: loads the library, marks through it, and unloads it, again and again. */
#include "faults.h"

static void print_resources(const char *when) {
    pthread_key_t key;
    assert(pthread_key_create(&key, NULL) == 0 && pthread_key_delete(key) == 0);
    printf("mappings_%s %ld\nfree_key_%s %u\n", when, count_mappings(), when, key);
}

int main(int argc, char **argv) {
    char message[32];
    assert(argc == 4);
    for (long round = 0; round < atol(argv[3]); round++) {
        void *library = dlopen(argv[1], RTLD_NOW);
        sprintf(message, "%ld", round);
        ((mstxMarkAFunc)dlsym(library, argv[2]))(message, NULL);
        assert(dlclose(library) == 0);
        if (round == 10) print_resources("early");
    }
    print_resources("late");
    return 0;
}
