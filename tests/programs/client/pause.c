/* Pauses before its first call, so the pause itself has to find the tool. */
#include <mstx/ms_tools_ext.h>

#include <assert.h>
#include <dlfcn.h>
#include <errno.h>

int main(void) {
    errno = EDOM;
    mstxPause();
    assert(errno == EDOM && !dlerror());
    mstxMarkA("hidden", NULL);
    mstxResume();
    mstxMarkA("shown", NULL);
    return 0;
}
