/* Marks twice, and checks that looking for a tool left no trace in errno or dlerror. */
#include <mstx/ms_tools_ext.h>

#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/auxv.h>

int main(void) {
    if (getauxval(AT_SECURE)) puts("secure");
    errno = EDOM;
    mstxMarkA("one", NULL);
    assert(errno == EDOM && !dlerror());
    mstxMarkA("two", NULL);
    return 0;
}
