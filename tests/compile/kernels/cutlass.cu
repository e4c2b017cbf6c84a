#include <cutlass/epilogue/thread/linear_combination.h>
#include <cutlass/gemm/kernel/default_gemm.h>
#include <cutlass/gemm/threadblock/threadblock_swizzle.h>

#include <cute/tensor.hpp>

namespace gemm = cutlass::gemm;
using Rows = cutlass::layout::RowMajor;
using Gemm = gemm::kernel::DefaultGemm<
    cutlass::half_t, Rows, 8, cutlass::half_t, cutlass::layout::ColumnMajor, 8, float, Rows, float,
    cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80, gemm::GemmShape<64, 64, 32>,
    gemm::GemmShape<32, 32, 32>, gemm::GemmShape<16, 8, 16>,
    cutlass::epilogue::thread::LinearCombination<float, 4>,
    gemm::threadblock::GemmIdentityThreadblockSwizzle<>, 3, false,
    cutlass::arch::OpMultiplyAdd>::GemmKernel;

extern "C" __global__ void with_gemm(Gemm::Params params) {
  __shared__ Gemm::SharedStorage room;
  Gemm()(params, room);
}

extern "C" __global__ void with_cute(float* x) {
  auto tile = cute::make_tensor(x, cute::make_shape(cute::Int<2>(), cute::Int<2>()));
  tile(0, 0) += tile(0, 1);
}
