#include "linear.h"

extern "C" __global__ void linear_relu(Layer layer) {
  layer.store([&](int row, int column) {
    const half* x = layer.x_row(row);
    const half* w = layer.w_row(column);
    float sum = 0;
    for (int k = 0; k < layer.inputs; ++k) sum += __half2float(x[k]) * __half2float(w[k]);
    return sum;
  });
}
