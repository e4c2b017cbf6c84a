#include <offset.h>

template <int Factor, class T>
__global__ void answer(T* out) {
  *out = Factor * BASE + kOffset;
}
