// A shared library for a process that mixes languages. It has the header's own client.
#include <mstx/ms_tools_ext.h>

extern "C" void mark_in_cpp() { mstxDomainMarkA(mstxDomainCreateA("shared"), "from c++", nullptr); }
