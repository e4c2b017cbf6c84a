// It compiles only from sm_80 on. A warp makes it write 32.
#include "tile.h"
extern "C" __global__ void answer(int* out) {
  Tile tile{};
  tile.sum = __reduce_add_sync(~0u, 1);
  *out = sum_of(tile);
}
