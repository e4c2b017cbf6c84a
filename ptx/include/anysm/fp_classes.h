#pragma once

// Enumerators behind macros of the same names, as in glibc. CUTLASS declares enumerators of these
// names too, which a macro that is a number would break.
#ifndef FP_NAN
enum { FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL };
#define FP_NAN FP_NAN
#define FP_INFINITE FP_INFINITE
#define FP_ZERO FP_ZERO
#define FP_SUBNORMAL FP_SUBNORMAL
#define FP_NORMAL FP_NORMAL
#pragma nv_diag_suppress 47
#endif
