// Variables whose names look like those of libcu++'s constants. After `set`, `answer` writes 43.
namespace cuda {
__device__ bool failed;
namespace counter {
__device__ int value;
}
}  // namespace cuda

extern "C" __global__ void set() {
  cuda::failed = true;
  cuda::counter::value = 42;
}
extern "C" __global__ void answer(int* out) { *out = cuda::counter::value + cuda::failed; }
