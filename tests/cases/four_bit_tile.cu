// Tensor cores on 4-bit integers, which anysm does not lower.
#include <mma.h>
using namespace nvcuda::wmma;

extern "C" __global__ void tile(const void* a, const void* b, int* c) {
  fragment<matrix_a, 8, 8, 32, experimental::precision::s4, row_major> left;
  fragment<matrix_b, 8, 8, 32, experimental::precision::s4, col_major> right;
  fragment<accumulator, 8, 8, 32, int> sums;
  fill_fragment(sums, 0);
  load_matrix_sync(left, a, 32);
  load_matrix_sync(right, b, 32);
  mma_sync(sums, left, right, sums);
  store_matrix_sync(c, sums, 8, mem_row_major);
}
