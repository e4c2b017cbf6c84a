#pragma once

// libcu++ defines some of the C library's macros, unguarded, under NVRTC. Where it is installed
// they are taken from it, so that the order of includes does not matter.
#if __has_include(<cuda/std/version>)
#define __ANYSM_HAS_LIBCUDACXX 1
#else
#define __ANYSM_HAS_LIBCUDACXX 0
#endif
