// Every kind of thing that a module can hold, for cutting.
#define KERNEL extern "C" __global__ void

__device__ int counter;
__device__ int unused[3] = {1, 2, 3};
__constant__ float gains[4];
extern __shared__ int dynamic[];

__device__ __noinline__ int triple(int x) { return x * 3; }
__device__ __noinline__ int next_id(int) {
  static int last;
  return ++last;
}
__device__ __noinline__ int negate(int x) { return -x; }
__device__ inline int twice(int x) { return __shfl_xor_sync(0xffffffff, x, 1) * 2; }
using Function = int (*)(int);

struct alignas(16) Wide {
  float values[5];
};

KERNEL count() { atomicAdd(&counter, 1); }
KERNEL sine(double* out, Wide wide, char c) { out[0] = sin(out[1]) + wide.values[1] + c; }
KERNEL read_count(int* out) { *out = triple(counter); }
KERNEL cosine(double* out) { printf("a; {%f} // \"x\"\n", cos(*out)); }
KERNEL first_id(int* out) { *out = next_id(0) + dynamic[1]; }
KERNEL second_id(int* out) { out[1] = next_id(0); }
KERNEL amplify(float* out) { *out *= gains[threadIdx.x]; }
KERNEL give_function(Function* out) { *out = negate; }
KERNEL use_function(Function* in, int* out) { *out = (*in)(3); }
KERNEL alone(int* out) { *out = triple(twice(__match_any_sync(0xffffffff, *out))); }
