/* Some programs include this for the memory functions. ms_tools_ext.h has them all. */
#include "ms_tools_ext.h"
