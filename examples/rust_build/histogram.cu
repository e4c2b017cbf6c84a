// Counts bytes, with one atomic for each distinct value in a warp. __match_any_sync needs sm_70;
// for older GPUs anysm lowers it.
extern "C" __global__ void histogram(const unsigned char* bytes, unsigned size, unsigned* counts) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const int value = i < size ? bytes[i] : -1;
  const unsigned peers = __match_any_sync(0xffffffff, value);
  const bool first = __ffs(peers) - 1 == threadIdx.x % warpSize;
  if (first && value >= 0) atomicAdd(counts + value, __popc(peers));
}
