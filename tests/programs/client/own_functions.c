/* Some tools give their functions the very names that the header declares. */
#include <mstx/ms_tools_ext.h>

static uint64_t marks;

void mstxMarkA(const char *message, aclrtStream stream) { marks += message || stream; }
void mstxGetToolId(uint64_t *id) { *id = marks; }
