/* A module with a client of its own. */
#include <mstx/ms_tools_ext.h>

void plugin_mark(const char *message, aclrtStream stream) {
    mstxMarkA(message, stream);
    mstxDomainMarkA(mstxDomainCreateA("plugin"), "a literal that is unloaded", NULL);
}
