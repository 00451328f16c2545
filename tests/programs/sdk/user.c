/* A user's program, built against an installed SDK. Its mark names the header's mode. */
#include <mstx/ms_tools_ext.h>

int main(void) {
#ifdef MSTX_NO_IMPL
    mstxMarkA("library", NULL);
#else
    mstxMarkA("header", NULL);
#endif
}
