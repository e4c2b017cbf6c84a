#pragma once

#include <std/detail/config.h>

#if !__ANYSM_HAS_LIBCUDACXX
#error "this standard header needs libcu++: install the CUDA toolkit's CCCL headers beside NVRTC"
#endif
