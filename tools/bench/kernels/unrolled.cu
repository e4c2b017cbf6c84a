// A strip of a matrix product whose loop along k is unrolled STEPS times, as tuned kernels are.
#include <mma.h>

namespace wmma = nvcuda::wmma;

extern "C" __global__ void strip(const half* a, const half* b, float* c) {
  constexpr int kRows = 2;
  constexpr int kColumns = 4;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[kRows * kColumns];
  for (auto& sum : sums) wmma::fill_fragment(sum, 0);
#pragma unroll
  for (int step = 0; step < STEPS; ++step) {
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> rows[kRows];
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> columns[kColumns];
    for (int at = 0; at < kRows; ++at)
      wmma::load_matrix_sync(rows[at], a + 256 * (kRows * step + at), 16);
    for (int at = 0; at < kColumns; ++at)
      wmma::load_matrix_sync(columns[at], b + 256 * (kColumns * step + at), 16);
#pragma unroll
    for (int at = 0; at < kRows * kColumns; ++at)
      wmma::mma_sync(sums[at], rows[at / kColumns], columns[at % kColumns], sums[at]);
  }
#pragma unroll
  for (int at = 0; at < kRows * kColumns; ++at)
    wmma::store_matrix_sync(c + 256 * at, sums[at], 16, wmma::mem_row_major);
}
