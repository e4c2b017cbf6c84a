#include "tile.h"
__device__ int sum_of(const Tile& tile) { return tile.sum; }
