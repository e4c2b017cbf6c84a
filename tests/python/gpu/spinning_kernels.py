"""Seeded kernels whose threads wait for each other: by locks, flags, chains and barriers.

Each is for sm_70 or later, one block of 64 threads and zeroed memory. Every loop is bounded, and
a thread that gives up sets results[threadIdx.x]. `results` does not depend on the order of threads.
"""

import random

THREADS = 64
WORDS = 1024

HEAD = """
#define MOST_TRIES 100000
#define TRIES_LEFT (++tries < MOST_TRIES)
__device__ int acquired(const int* at) {
  int value;
  asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(value) : "l"(at) : "memory");
  return value;
}
__device__ __noinline__ int called(const int* at) { return *(const volatile int*)at; }
__device__ int fenced(const int* at) { __threadfence(); return *at; }
__device__ int slept(const int* at) { __nanosleep(20); return *(const volatile int*)at; }
extern "C" __global__ void waits(int* memory, int* alias, int* results, int one) {
  const int t = threadIdx.x, lane = t % 32;
  int tries = 0;
"""
TAKERS = [
    "true",
    "t == 0",
    "lane == 0",
    "lane == 5",
    "t < 2",
    "lane % 8 == 3",
    "t >= 31",
    "lane < one",
    "lane <= one",
]
# How to take a lock, and how to release it.
LOCKS = [
    ("atomicCAS(@, 0, 1) == 0", "atomicExch(@, 0);"),
    ("atomicCAS(@, 0, t + 1) == 0", "*(volatile int*)(@) = 0;"),
    ("atomicExch(@, 1) == 0", "atomicExch(@, 0);"),
    ("atomicExch(@, one) == 0", "*(volatile int*)(@) = one - 1;"),
    ("!(atomicOr(@, 4) & 4)", "atomicAnd(@, ~4);"),
    ("atomicCAS(@, 0, 1) == 0", "atomicSub(@, 1);"),
    (
        "seen = *(volatile int*)@ & ~1, atomicCAS(@, seen, seen + 1) == seen",
        "atomicAdd(@, 1);",
    ),
]
SLOTS = ["0", "t / 32", "lane % 4", "t", "(t + tries) % 4"]
READS = [
    "*(volatile int*)(@)",
    "atomicAdd(@, 0)",
    "acquired(@)",
    "called(@)",
    "fenced(@)",
    "slept(@)",
]
WRITES = [
    "*(volatile int*)(@) = 1;",
    "atomicExch(@, 1);",
    "atomicAdd(@, one);",
    "*(@) = one; __threadfence();",
]


def lock(rng, words):
    take, release = (part.replace("@", "at") for part in rng.choice(LOCKS))
    take = f"(at = memory + {words} + {rng.choice(SLOTS)}, {take})"
    work = (
        f"__threadfence(); atomicAdd(results + {words}, t); __threadfence(); {release}"
    )
    once = f"if (!done && {take}) {{ {work} done = true; }}"
    body = rng.choice(
        [
            f"while (!{take} && TRIES_LEFT) {{}} {work}",
            f"do {{ {once} }} while (!done && TRIES_LEFT);",
            f"do {{ {once} }} while (!__all_sync(takers, done || !TRIES_LEFT));",
        ]
    )
    takes = rng.choice(TAKERS)
    return f"""int* at; int seen; bool done = false;
      const unsigned takers = __ballot_sync(~0u, {takes});
      if ({takes}) {{ {body} }}"""


def wait_and_set(rng, waited_for, set_by):
    wait = f"while (!{rng.choice(READS)} && TRIES_LEFT) {{}}"
    pointer = rng.choice(["memory", "memory", "alias"])
    return (
        wait.replace("@", f"memory + {waited_for}"),
        rng.choice(WRITES).replace("@", f"{pointer} + {set_by}"),
    )


def flag(rng, words):
    wait, write = wait_and_set(rng, words, words)
    setter = f"t == {rng.choice([0, 7, 32, 63])}"
    waits = f"!({setter}) && {rng.choice(TAKERS)}"
    wait += f"results[{words} + t] = 1;"
    return rng.choice(
        [
            f"if ({setter}) {{ {write} }} if ({waits}) {{ {wait} }}",
            f"if ({waits}) {{ {wait} }} if ({setter}) {{ {write} }}",
            f"if ({setter}) {{ {write} }} else if ({waits}) {{ {wait} }}",
            f"if ({waits}) {{ {wait} }} else if ({setter}) {{ {write} }}",
            f"if ({setter}) {{ {write} }} __syncwarp(); if ({waits}) {{ {wait} }}",
        ]
    )


def chain(rng, words):
    step = rng.choice([1, 16, 32, "16 * one"])
    wait, write = wait_and_set(rng, f"{words} + t - {step}", f"{words} + t")
    return f"if (t >= {step}) {{ {wait} }} results[{words} + t] = 1; {write}"


def detour(rng, words):
    return f"""int sum = t;
      for (int i = 0; i < lane * one; ++i) {{
        sum += ((volatile int*)memory)[{words} + i] + i;
        if (sum % {rng.randint(5, 9)} == 0) break;
      }}
      results[{words} + t] = __shfl_xor_sync(~0u, sum, {rng.randint(1, 31)});"""


def leave(rng, words):
    write = f"for (int i = 0; i < 50 * one; ++i) ((volatile int*)memory)[{words} + t] += i; return;"
    read = f"""asm volatile("barrier.sync 0;" ::: "memory");
      results[{words} + t] = ((volatile int*)memory)[{words} + (t ^ 1)];"""
    arms = rng.sample([write, read], 2)
    return f"if (t % 2 == {rng.randrange(2)}) {{ {arms[0]} }} else {{ {arms[1]} }}"


def source(seed):
    rng = random.Random(seed)
    parts = rng.choices([lock, flag, chain, detour], [4, 4, 1, 2], k=rng.randint(1, 2))
    text = HEAD
    for number, part in enumerate(parts, 1):
        text += f"  {{ {part(rng, 256 * number)} }}\n"
        text += rng.choice(["", "  __syncwarp();\n", "  __syncthreads();\n"])
    text += "  results[t] = tries >= MOST_TRIES;\n"
    if rng.random() < 0.15:
        text += leave(rng, 768)
    return text + "}\n"
