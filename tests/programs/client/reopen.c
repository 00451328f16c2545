/* Opens, calls and closes a library twice, as torch_npu does. */
#include <mstx/ms_tools_ext.h>

#include <assert.h>
#include <dlfcn.h>

int main(int argc, char **argv) {
    assert(argc == 2);
    for (int round = 0; round < 2; round++) {
        void *library = dlopen(argv[1], RTLD_LAZY);
        assert(library);
        ((mstxMarkAFunc)dlsym(library, "mstxMarkA"))("opened", NULL);
        assert(dlclose(library) == 0);
    }
    return 0;
}
