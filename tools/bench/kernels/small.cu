// Every kernel of the benchmark takes these parameters, and blocks of 256 threads.
extern "C" __global__ void scale(const unsigned* in, unsigned* out, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = 3 * in[i] + 1;
}
