__constant__ int offset;
extern "C" __global__ void add_lanes(int* sum) { *sum = __reduce_add_sync(~0u, threadIdx.x + offset); }
