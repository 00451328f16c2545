/* MSTX_DISABLE: there is never a tool, and the compiler can see it. Include ms_tools_ext.h, not this. */
#ifndef MSTX_DETAIL_DISABLED_H
#define MSTX_DETAIL_DISABLED_H

#define mstxDetailFunction(index) NULL

#endif
