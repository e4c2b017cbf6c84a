#pragma once

// Included ahead of a source that was found to want more of namespace std. It brings what nvcc
// includes unasked, or what Thrust counts on. A name that anysm's headers lack is then looked up in
// libcu++, of which each standard header also includes its namesake.
#include <anysm/fp_classes.h>
#include <anysm/host_only.h>

#include <std/cmath>
#include <std/cstdint>
#include <std/cstring>
#include <std/iterator>
#include <std/limits>

#if __has_include(<cuda/std/tuple>)
#include <cuda/std/tuple>
#endif

namespace cuda {
namespace std {}
}  // namespace cuda

namespace std {
using namespace ::cuda::std;
}  // namespace std
