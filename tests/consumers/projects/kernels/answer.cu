#include <offset.h>

static_assert(BASE == 10);

template <int Factor, class T>
__global__ void answer(T* out) {
  *out = Factor * BASE + kOffset;
}
