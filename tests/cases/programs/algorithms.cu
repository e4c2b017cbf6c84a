// Thrust's device algorithms, which are CUB's, each compared with the same call on the host. From
// sm_90 on, `transform` and `copy` use bulk copies.
#include <thrust/adjacent_difference.h>
#include <thrust/binary_search.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/extrema.h>
#include <thrust/host_vector.h>
#include <thrust/merge.h>
#include <thrust/partition.h>
#include <thrust/scan.h>
#include <thrust/set_operations.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <cstdio>

struct IsOdd {
  __host__ __device__ bool operator()(int x) const { return x % 2 != 0; }
};
struct ByLowBits {
  __host__ __device__ bool operator()(int x, int y) const { return (x & 255) < (y & 255); }
};

// `work` takes random keys, sorted keys, and room for twice as many results.
template <class Work>
void compare(const char* name, Work work) {
  bool is_right = true;
  for (const int count : {1, 1000, 300007}) {
    thrust::host_vector<int> keys(count), out(2 * count);
    for (int i = 0; i < count; ++i) keys[i] = (i * 2654435761u >> 8) % 5000;
    thrust::host_vector<int> sorted = keys;
    thrust::sort(sorted.begin(), sorted.end());
    thrust::device_vector<int> its_keys = keys, its_sorted = sorted, its_out = out;
    work(keys.begin(), sorted.begin(), out.begin(), count);
    work(its_keys.begin(), its_sorted.begin(), its_out.begin(), count);
    is_right &= keys == thrust::host_vector<int>(its_keys) && out == thrust::host_vector<int>(its_out);
  }
  std::printf("%s %s\n", is_right ? "ok" : "FAIL", name);
}

#define COMPARE(name, ...) \
  compare(#name, [](auto keys, auto sorted, auto out, int n) { using namespace thrust; __VA_ARGS__; })

int main() {
  COMPARE(transform, thrust::transform(keys, keys + n, sorted, out, ::cuda::std::plus<int>()));
  COMPARE(unaligned, thrust::transform(keys + 1, keys + n, sorted, out + 3, ::cuda::std::minus<int>()));
  COMPARE(reduce, out[0] = reduce(keys, keys + n); out[1] = count_if(keys, keys + n, IsOdd()));
  COMPARE(extrema, out[0] = min_element(keys, keys + n) - keys);
  COMPARE(scan, exclusive_scan(keys, keys + n, out));
  COMPARE(scan_by_key, inclusive_scan_by_key(sorted, sorted + n, keys, out));
  COMPARE(reduce_by_key, reduce_by_key(sorted, sorted + n, keys, out, out + n));
  COMPARE(radix_sort, copy(sorted, sorted + n, out); stable_sort_by_key(keys, keys + n, out));
  COMPARE(merge_sort, stable_sort(keys, keys + n, ByLowBits()));
  COMPARE(merge, merge(sorted, sorted + n, sorted + n / 2, sorted + n, out));
  COMPARE(sets, set_difference(sorted, sorted + n, sorted + n / 3, sorted + n / 2, out));
  COMPARE(select, copy_if(keys, keys + n, out, IsOdd()));
  COMPARE(partition, stable_partition_copy(keys, keys + n, out, out + n, IsOdd()));
  COMPARE(unique, unique_copy(sorted, sorted + n, out));
  COMPARE(differences, adjacent_difference(keys, keys + n, out));
  COMPARE(search, lower_bound(sorted, sorted + n, keys, keys + n, out));
}
