/* msTX: marks, ranges, domains and memory pools, for whichever tool is attached.
 *
 * What is defined before the include chooses the mode:
 *
 *   nothing        Inline functions and one private table for each executable or shared object.
 *                  Link -ldl.
 *   MSTX_NO_IMPL   Declarations only. Link -lms_tools_ext, open it with dlopen, or define the
 *                  functions yourself in a tool.
 *   MSTX_DISABLE   Functions that compile to nothing. It wins over MSTX_NO_IMPL.
 *
 * The types and the 14 functions are described in detail/abi.h; tasks, arguments, counters and
 * pausing in detail/extensions.h. Names that start with mstxDetail or MSTX_DETAIL are private.
 */
#ifndef MSTX_MS_TOOLS_EXT_H
#define MSTX_MS_TOOLS_EXT_H

#include <stddef.h>
#include <stdint.h>

#ifndef MSTX_DISABLE
#include <dlfcn.h>
#include <errno.h>
#ifndef MSTX_NO_IMPL
#include <pthread.h>
#endif
#endif

#if defined(MSTX_NO_IMPL) && !defined(MSTX_DISABLE)
#define MSTX_DETAIL_API
#else
#define MSTX_DETAIL_API static inline __attribute__((__unused__))
#endif

#ifdef __cplusplus
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wold-style-cast"
#pragma GCC diagnostic ignored "-Wzero-as-null-pointer-constant"
extern "C" {
#endif

#include "detail/abi.h"

/** The default domain. */
static const mstxDomainHandle_t globalDomain __attribute__((__unused__)) = NULL;

#if defined(MSTX_DISABLE)
#include "detail/disabled.h"
#include "detail/calls.h"
#elif defined(MSTX_NO_IMPL)
#include "detail/declared.h"
#else
#include "detail/loader.h"
#include "detail/calls.h"
#endif

#include "detail/extensions.h"

#ifdef __cplusplus
}
#pragma GCC diagnostic pop
#endif

#endif
