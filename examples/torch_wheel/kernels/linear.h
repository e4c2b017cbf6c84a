// What both variants of `linear_relu` share. A warp computes one tile of y = relu(x w' + bias).
#pragma once

#include <cuda_fp16.h>

constexpr int kTile = 16;

struct Layer {
  const half* x;     // rows by inputs
  const half* w;     // outputs by inputs
  const half* bias;  // outputs
  half* y;           // rows by outputs
  int inputs, outputs;

  __device__ const half* x_row(int row) const {
    return x + (size_t{blockIdx.x} * kTile + row) * inputs;
  }
  __device__ const half* w_row(int column) const {
    return w + (size_t{blockIdx.y} * kTile + column) * inputs;
  }

  /// Finishes this thread's share of the tile, from `product(row, column)`.
  template <class Product>
  __device__ void store(Product product) const {
    for (int at = threadIdx.x; at < kTile * kTile; at += warpSize) {
      const size_t row = size_t{blockIdx.x} * kTile + at / kTile;
      const int column = blockIdx.y * kTile + at % kTile;
      const float sum = product(at / kTile, at % kTile) + __half2float(bias[column]);
      y[row * outputs + column] = __float2half(sum < 0 ? 0.0F : sum);
    }
  }
};
