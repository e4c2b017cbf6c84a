// Prints the GB/s of thrust::transform, which uses bulk copies if it is built for sm_90 or later.
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/transform.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

int main() {
  constexpr int kCount = 1 << 27;
  thrust::device_vector<int> a(kCount, 1), b(kCount, 2), c(kCount);
  double seconds[21];
  for (double& each : seconds) {
    const auto start = std::chrono::steady_clock::now();
    thrust::transform(a.begin(), a.end(), b.begin(), c.begin(), cuda::std::plus<int>());
    each = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(seconds, seconds + 21);
  std::printf("%f\n", 3e-9 * sizeof(int) * kCount / seconds[10]);
  return thrust::count(c.begin(), c.end(), 3) != kCount;
}
