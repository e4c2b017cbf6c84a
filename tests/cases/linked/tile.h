// Its layout depends on the SM, so all files that pass it must be compiled for the same one.
struct Tile {
  int padding[__CUDA_ARCH__ >= 800 ? 8 : 4];
  int sum;
};
__device__ int sum_of(const Tile& tile);
