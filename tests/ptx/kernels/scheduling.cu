// Each kernel's name says what the safety analysis must find in it: waits_, meets_, rejoins_ or
// safe_; rows_, if it is safe where each row of the block is whole warps; or checked_, if that
// depends on which lanes come to a meeting.
#define KERNEL extern "C" __global__ void
constexpr unsigned kAll = 0xffffffff;

KERNEL waits_for_flag(volatile int* flag, int* out) {
  if (threadIdx.x % 2 == 0) {
    while (*flag == 0) {
    }
    *out = 1;
  } else {
    *flag = 1;
  }
}

KERNEL waits_for_neighbour(volatile int* flags) {
  while (flags[threadIdx.x] == 0) {
  }
  flags[threadIdx.x + 1] = 1;
}

KERNEL waits_for_row(volatile int* flag) {
  while (threadIdx.y == 0 && *flag == 0) {
  }
  *flag = 1;
}

KERNEL waits_for_plain_store(int* flag) {
  if (threadIdx.x == 0) {
    while (*(volatile int*)flag == 0) {
    }
  }
  if (threadIdx.x == 1) *flag = 1;
  __syncthreads();
}

KERNEL waits_by_way_of_another_block(volatile int* request, volatile int* answer) {
  if (blockIdx.x == 0 && threadIdx.x == 5) {
    while (*answer == 0) {
    }
  }
  *request = 1;
}

KERNEL waits_as_first_of_a_row(int* lock, int* out) {
  if (threadIdx.x == 0) {
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    out[threadIdx.y] += 1;
    atomicExch(lock, 0);
  }
}

KERNEL waits_by_exchange(int* locks, int* out, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    while (atomicExch(locks + i % 7, 1) != 0) {
    }
    out[i % 7] += i;
    atomicExch(locks + i % 7, 0);
  }
}

KERNEL waits_with_done_flag(int* lock, int* out) {
  for (bool done = false; !done;) {
    if (atomicCAS(lock, 0, 1) == 0) {
      *out += 1;
      atomicExch(lock, 0);
      done = true;
    }
  }
}

KERNEL waits_for_ticket(unsigned* next, unsigned* serving, int* out) {
  const unsigned mine = atomicAdd(next, 1);
  for (unsigned pause = 8; atomicAdd(serving, 0) != mine; pause *= 2) __nanosleep(pause);
  *out += 1;
  atomicAdd(serving, 1);
}

KERNEL waits_behind_fence(int* flag, int* out) {
  while (*flag != threadIdx.x) __threadfence();
  *flag += *out;
}

KERNEL waits_for_lock_bit(unsigned* word) {
  unsigned unlocked;
  do {
    unlocked = *(volatile unsigned*)word & ~1u;
  } while (atomicCAS(word, unlocked, unlocked | 1) != unlocked);
}

KERNEL waits_for_semaphore(int* count) {
  while (true) {
    const int old = *(volatile int*)count;
    if (old > 0 && atomicCAS(count, old, old - 1) == old) break;
  }
}

KERNEL waits_by_taking_back(int* users) {
  while (atomicAdd(users, 1) >= 4) atomicSub(users, 1);
}

KERNEL waits_a_while(volatile int* flag, int* out) {
  int tries = 0;
  while (*flag != threadIdx.x && tries < 1000000) ++tries;
  *flag = *out = tries;
}

KERNEL waits_in_inline_asm(int* flag) {
  for (int round = 0; round < 2; ++round) {
    asm volatile(
        "{ .reg .pred p; .reg .b32 v; again: ld.acquire.gpu.b32 v, [%0]; setp.eq.s32 p, v, 0;"
        " @p bra again; }" ::"l"(flag + threadIdx.x));
    flag[threadIdx.x + 1] = round;
  }
}

__device__ __noinline__ bool try_lock(int* lock) { return atomicCAS(lock, 0, 1) == 0; }
__device__ __noinline__ void take_lock(int* lock) {
  while (!try_lock(lock)) {
  }
}
KERNEL waits_in_callee(int* lock) { take_lock(lock); }

KERNEL meets_in_shuffles(int* out) {
  int value = out[threadIdx.x];
  if (threadIdx.x % 2 == 0) {
    value = __shfl_sync(kAll, value * 3, 1);
    out[100] = value;
  } else {
    out[200] = value;
    value = __shfl_sync(kAll, value + 1, 0);
  }
  out[threadIdx.x] = value;
}

KERNEL meets_by_data(volatile int* out) {
  const unsigned mask = __activemask();
  if (out[threadIdx.x] > 0) {
    out[100] = 1;
    __syncwarp(mask);
    out[101] = out[102];
  } else {
    atomicAdd((int*)out + 102, 2);
    __syncwarp(mask);
    atomicExch((int*)out + 103, out[100]);
  }
}

KERNEL meets_at_two_barriers(int* out) {
  __shared__ int shared[64];
  if (threadIdx.x % 2 == 0) {
    shared[threadIdx.x] = atomicAdd(out, 1);
    __syncthreads();
    out[threadIdx.x] = shared[threadIdx.x ^ 33];
  } else {
    shared[threadIdx.x] = out[threadIdx.x];
    __syncthreads();
    atomicAdd(out + threadIdx.x, shared[threadIdx.x ^ 33]);
  }
}

KERNEL rejoins_after_search(const int* table, int* out, unsigned mask) {
  for (int at = threadIdx.x; table[at] != 0; at += 32) {
    if (table[at + 1] == 0) continue;
    out[at] = __shfl_xor_sync(mask, at, 1);
    return;
  }
  out[threadIdx.x] = -1;
}

KERNEL safe_wait_for_host(volatile int* flag, volatile int* out) {
  while (*flag == 0) {
  }
  *out = 1;
}

// Unoptimised code calls functions for these, which hide that the lanes agree.
#ifndef __CUDACC_DEBUG__
KERNEL safe_look_back(volatile unsigned* ready) {
  while (blockIdx.x > 0 && __any_sync(kAll, ready[blockIdx.x * 32 - threadIdx.x - 1] == 0)) {
  }
  ready[blockIdx.x * 32 + threadIdx.x] = 1;
}

KERNEL rows_lock_of_one_lane(int* lock, int* out) {
  if (threadIdx.x == 0) {
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    *out += 1;
    atomicExch(lock, 0);
  }
  __syncthreads();
  out[threadIdx.x + 1] = 1;
}
#endif

KERNEL safe_sum(const volatile float* in, float* out, const int* n) {
  for (int i = 0; i < *n; ++i) out[0] += in[i] + in[0];
}

KERNEL safe_search(const int* next, int* out) {
  int at = threadIdx.x;
  while (next[at] >= 0) at = next[at];
  *out = at;
}

KERNEL safe_union_find(volatile int* parent, int* out) {
  int at = threadIdx.x;
  while (parent[at] != at) at = parent[at];
  *out = at;
}

KERNEL safe_swap_retry(double* total, double value) {
  auto* bits = (unsigned long long*)total;
  unsigned long long old = *bits, seen;
  do {
    seen = old;
    old = atomicCAS(bits, seen, __double_as_longlong(value * __longlong_as_double(seen)));
  } while (old != seen);
}

KERNEL safe_maximum(float* best, const float* in, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    while (true) {
      const int old = *(volatile int*)best;
      if (__int_as_float(old) >= in[i]) break;
      if (atomicCAS((int*)best, old, __float_as_int(in[i])) == old) break;
    }
  }
}

KERNEL safe_hash_insert(int* table, int key) {
  for (int slot = key & 255;; slot = (slot + 1) & 255) {
    const int old = atomicCAS(table + slot, -1, key);
    if (old == -1 || old == key) break;
  }
}

KERNEL safe_work_queue(int* next, int* out, int n) {
  for (int item = atomicAdd(next, 1); item < n; item = atomicAdd(next, 1)) out[item] = item;
}

KERNEL safe_until_settled(int* data) {
  __shared__ volatile int changed;
  do {
    __syncthreads();
    changed = 0;
    __syncthreads();
    if (data[threadIdx.x]-- > 0) changed = 1;
    __syncthreads();
  } while (changed);
}

KERNEL rows_by_warp(int* out) {
  const int warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  if (out[warp] > 0) {
    out[100] = __shfl_down_sync(kAll, out[threadIdx.x], 1);
  } else {
    out[200] = __ballot_sync(kAll, out[threadIdx.x]);
  }
  if (threadIdx.x < 64) {
    out[300] = __shfl_up_sync(kAll, warp, 1);
  } else {
    out[400] = __any_sync(kAll, out[threadIdx.x]);
  }
}

KERNEL safe_halves(int* out) {
  if (threadIdx.x % 32 < 16) {
    out[100] = __shfl_down_sync(0x0000ffff, out[threadIdx.x], 1);
  } else {
    out[200] = __shfl_up_sync(0xffff0000, out[threadIdx.x], 1);
  }
}

KERNEL waits_for_a_free_slot(int* slots, int* total) {
  unsigned at = threadIdx.x;
  while (atomicCAS(&slots[at % 4], 0, 1) != 0) ++at;
  atomicAdd(total, 1);
  atomicExch(&slots[at % 4], 0);
}

__device__ __noinline__ unsigned take_slot(unsigned* bits, unsigned at) {
  while (atomicOr(bits + at % 2, 1) & 1) ++at;
  return at % 2;
}
KERNEL waits_for_a_slot_in_callee(unsigned* bits) {
  atomicAnd(bits + take_slot(bits, threadIdx.x), ~1u);
}

KERNEL waits_for_flag_of_two_names(volatile int* reads, int* writes) {
  if (threadIdx.x == 0) {
    while (*reads == 0) {
    }
  } else {
    *writes = 1;
  }
}

KERNEL waits_around_syncwarp(volatile int* turn) {
  while (*turn != threadIdx.x) __syncwarp();
  *turn = threadIdx.x + 1;
}

KERNEL waits_before_a_vote(int* lock, int rounds) {
  for (int round = 0; round < rounds;) {
    if (atomicCAS(lock, 0, 1) != 0) continue;
    round += __any_sync(__activemask(), round >= 0);
    atomicExch(lock, 0);
  }
}

KERNEL meets_by_rows(int* out) {
  if (threadIdx.y == 0) {
    out[threadIdx.x] = __shfl_xor_sync(kAll, out[threadIdx.x], 16);
  } else {
    atomicAdd(out + 16 + threadIdx.x, __shfl_xor_sync(kAll, 7 * threadIdx.x, 16));
  }
}

KERNEL rejoins_after_lanes_leave(int* out, const int* in, int n) {
  __shared__ int sums[32];
  if (threadIdx.x % 2 == 1) {
    int sum = 0;
    for (int i = 0; i < n; ++i) sum += in[i];
    sums[threadIdx.x] = sum;
    return;
  }
  __syncwarp();
  out[threadIdx.x] = sums[threadIdx.x + 1];
}

KERNEL safe_when_leavers_write_what_none_reads(int* out, const int* in, int n) {
  if (threadIdx.x >= n) {
    atomicAdd(out, 1);
    return;
  }
  __syncthreads();
  out[threadIdx.x] = __ldg(in + threadIdx.x);
}

#ifndef __CUDACC_DEBUG__
KERNEL safe_table_of_counts(int2* table, int key) {
  int slot = (key + threadIdx.x) & 255;
  for (int old; (old = atomicCAS(&table[slot].x, -1, key)) != -1 && old != key;)
    slot = (slot + 1) & 255;
  atomicAdd(&table[slot].y, 1);
}

KERNEL waits_for_a_slot_that_is_counted_up(int* slots) {
  unsigned at = threadIdx.x;
  while (atomicOr(slots + at % 4, 1) & 1) ++at;
  atomicAdd(slots + at % 4, 1);
}

KERNEL waits_for_a_slot_that_is_put_back(int* slots, int* out) {
  unsigned at = threadIdx.x;
  int taken;
  while ((taken = atomicExch(slots + at % 4, -1)) == -1) ++at;
  atomicAdd(out, taken);
  __threadfence();
  slots[at % 4] = taken;
}

KERNEL waits_as_if_it_retried(int* lock, int* out) {
  for (int seen = 0; (seen = atomicCAS(lock, seen, 1)) != 0;) {
  }
  *out += 1;
  atomicExch(lock, 0);
}

KERNEL meets_within_a_group(int* out) {
  const unsigned group = 0xffu << (threadIdx.x & 24);
  if (threadIdx.x % 2 == 0) {
    out[threadIdx.x] = __shfl_xor_sync(group, out[threadIdx.x], 1);
  } else {
    atomicAdd(out + 32, __shfl_xor_sync(group, 7 * threadIdx.x, 1));
  }
}

KERNEL meets_by_a_shifted_index(int* out, int shift) {
  if ((threadIdx.x + shift) / 32 == 0) {
    out[threadIdx.x] = __shfl_xor_sync(kAll, out[threadIdx.x], 1);
  } else {
    atomicAdd(out + 64, __shfl_xor_sync(kAll, 7 * threadIdx.x, 1));
  }
}

KERNEL rows_by_a_signed_index(int* out, int warps) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index / 32 < warps) {
    out[index] = __shfl_xor_sync(kAll, out[index], 1);
  } else {
    atomicAdd(out, __shfl_xor_sync(kAll, 7 * index, 1));
  }
}

KERNEL meets_in_ragged_rows(int* out) {
  if (threadIdx.x < 32) {
    out[threadIdx.y] = __shfl_xor_sync(kAll, out[threadIdx.x], 1);
  } else {
    atomicAdd(out + 64, __shfl_xor_sync(kAll, 7 * threadIdx.x, 1));
  }
}

KERNEL safe_lock_within_a_round(volatile int* sum, int* lock) {
  const unsigned group = __activemask();
  bool done = false;
  while (__ballot_sync(group, done) != group) {
    if (!done && atomicExch(lock, 1) == 0) {
      *sum += threadIdx.x;
      __threadfence();
      atomicExch(lock, 0);
      done = true;
    }
  }
}

KERNEL rows_take_jobs(int* next, int jobs, const int* sizes) {
  __shared__ volatile int board[8][33];
  volatile int* mine = board[threadIdx.y];
  while (true) {
    if (threadIdx.x == 0) mine[32] = atomicAdd(next, 1);
    __syncwarp();
    int at = mine[32];
    if (at >= jobs) return;
    for (int total = 0; total < 100; total += mine[31]) {
      __syncwarp();
      mine[threadIdx.x] = sizes[at++ * 32 + threadIdx.x];
      __syncwarp();
    }
  }
}

KERNEL safe_phases(int* out, int rounds) {
  __shared__ unsigned long long gate;
  const auto at = (unsigned)__cvta_generic_to_shared(&gate);
  for (int round = 0; round < rounds; ++round) {
    asm volatile(
        "{ .reg .pred p; .reg .b64 s; mbarrier.arrive.shared.b64 s, [%0]; again:"
        " mbarrier.test_wait.shared.b64 p, [%0], s; @!p bra again; }" ::"r"(at)
        : "memory");
    out[threadIdx.x] += round;
  }
}

__device__ __noinline__ int wait_again(volatile int* flag, int tries) {
  if (*flag == threadIdx.x) return tries;
  const int more = wait_again(flag, tries + 1);
  return more * more + tries;
}
KERNEL waits_by_recursion(volatile int* flag, int* out) {
  out[threadIdx.x] = wait_again(flag, 0);
  *flag = threadIdx.x + 1;
}

__device__ __noinline__ int count_nodes(const int2* tree, int at, int* visits) {
  if (at < 0) return 0;
  return atomicAdd(visits, 1) +
         count_nodes(tree, tree[at].x, visits) * count_nodes(tree, tree[at].y, visits);
}
KERNEL safe_recursion(const int2* tree, int* out) {
  out[1 + threadIdx.x] = count_nodes(tree, threadIdx.x, out);
}

KERNEL waits_for_a_slot_that_is_swapped_back(int* slots, int* out, int unused) {
  unsigned at = threadIdx.x;
  while (atomicCAS(slots + at % 4, unused, threadIdx.x) != unused) ++at;
  out[at % 4] += 1;
  atomicCAS(slots + at % 4, threadIdx.x, unused);
}

KERNEL safe_inserts(int* table, const int* keys, int n, int unused) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    unsigned slot = keys[i];
    while (atomicCAS(table + slot % 256, unused, keys[i]) != unused) ++slot;
  }
}

KERNEL waits_for_own_flag_of_two_names(volatile int* flags, int* next_flags) {
  while (flags[threadIdx.x] == 0) {
  }
  next_flags[threadIdx.x] = 1;
}

KERNEL waits_for_own_flag_of_two_types(volatile int* flags, char* bytes) {
  while (flags[threadIdx.x] == 0) {
  }
  bytes[threadIdx.x] = 1;
}

KERNEL rejoins_after_lanes_write_by_another_name(int* out, int* same) {
  if (threadIdx.x % 2 == 1) {
    for (int i = 0; i < same[64]; ++i) atomicAdd(out, i);
    return;
  }
  __syncwarp();
  same[threadIdx.x + 1] = same[0];
}

KERNEL checked_for_lanes_that_write_at_the_end(int* out, const int* in) {
  int value = threadIdx.x;
  if (in[threadIdx.x] != 0) {
    __syncthreads();
    value = out[threadIdx.x ^ 1];
  }
  out[threadIdx.x] = value;
}

KERNEL checked_in_each_round(const int* in, int* out, int n) {
  for (int round = 0; round < n; ++round) {
    if (in[round * 32 + threadIdx.x] != 0) out[threadIdx.x] += __shfl_xor_sync(kAll, round, 1);
  }
}

__device__ __noinline__ int of_neighbour(int value) { return __shfl_xor_sync(kAll, value, 1); }
KERNEL checked_in_and_after_a_call(int* out) {
  if (out[threadIdx.x] != 0) out[threadIdx.x] = of_neighbour(threadIdx.x);
  out[32 + threadIdx.x] = __shfl_xor_sync(kAll, threadIdx.x, 1);
}

__device__ __noinline__ int of_neighbour_if(int value) {
  return value != 0 ? __shfl_xor_sync(kAll, value, 1) : 0;
}
KERNEL checked_in_a_callee(int* out) { out[threadIdx.x] = of_neighbour_if(out[threadIdx.x]); }

__device__ __noinline__ int of_neighbour_in(unsigned mask, int value) {
  return __shfl_xor_sync(mask, value, 1);
}
KERNEL meets_in_a_call_with_any_mask(int* out, unsigned mask) {
  if (out[threadIdx.x] != 0) out[threadIdx.x] = of_neighbour_in(mask, threadIdx.x);
  out[32 + threadIdx.x] = __shfl_xor_sync(mask, threadIdx.x, 1);
}

KERNEL safe_when_the_missing_go_to_a_barrier(int* out) {
  if (out[threadIdx.x] != 0) out[threadIdx.x] = __shfl_xor_sync(kAll, threadIdx.x, 1);
  __syncthreads();
  atomicAdd(out + 32, __shfl_xor_sync(kAll, threadIdx.x, 1));
}

KERNEL safe_groups_of_those_that_come(const int* places, int* out, int n) {
  for (int round = 0; round < n; ++round) {
    const int at = places[round * 32 + threadIdx.x];
    if (at < 0) continue;
    const unsigned same = __match_any_sync(kAll, at);
    if (__ffs(same) - 1 == threadIdx.x) atomicAdd(out + at, __popc(same));
  }
}
#endif
