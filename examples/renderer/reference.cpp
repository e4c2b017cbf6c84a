// The built-in materials, compiled for the CPU, which renders some pixels as a check.
#include "kernels/brushed_gold.cu"
#include "kernels/checker.cu"
