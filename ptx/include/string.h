#pragma once

// NVRTC has memcpy and memset built in.
#include <stddef.h>

__device__ inline int memcmp(const void* __left, const void* __right, size_t __size) {
  const unsigned char* __a = static_cast<const unsigned char*>(__left);
  const unsigned char* __b = static_cast<const unsigned char*>(__right);
  for (size_t __at = 0; __at < __size; ++__at) {
    if (__a[__at] != __b[__at]) return __a[__at] - __b[__at];
  }
  return 0;
}

__device__ inline void* memmove(void* __to, const void* __from, size_t __size) {
  char* __out = static_cast<char*>(__to);
  const char* __in = static_cast<const char*>(__from);
  for (size_t __done = 0; __done < __size; ++__done) {
    const size_t __at = __out < __in ? __done : __size - 1 - __done;
    __out[__at] = __in[__at];
  }
  return __to;
}

__device__ inline size_t strlen(const char* __text) {
  size_t __size = 0;
  while (__text[__size] != 0) ++__size;
  return __size;
}

__device__ inline int strncmp(const char* __a, const char* __b, size_t __size) {
  for (size_t __at = 0; __at < __size; ++__at) {
    if (__a[__at] != __b[__at] || __a[__at] == 0) return memcmp(__a + __at, __b + __at, 1);
  }
  return 0;
}

__device__ inline int strcmp(const char* __a, const char* __b) {
  return strncmp(__a, __b, ~size_t(0));
}
