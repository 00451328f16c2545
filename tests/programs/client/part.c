/* One file of a larger program: a function named PART that marks its own name. */
#include <mstx/ms_tools_ext.h>

#ifdef __cplusplus
extern "C"
#endif
void PART(void) { mstxMarkA(__func__, NULL); }
