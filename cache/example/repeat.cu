// Writes each element TIMES times in a row.
template <class T>
__global__ void repeat(const T* in, T* out, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  for (int copy = 0; copy < TIMES; ++copy) out[i * TIMES + copy] = in[i];
}
