// Relocatable code gives this kernel far more registers than whole-program code does.
__device__ __noinline__ double shape(double x) { return sin(x) + pow(x, 1.7); }
extern "C" __global__ void apply(double* x) { x[threadIdx.x] = shape(x[threadIdx.x]); }
