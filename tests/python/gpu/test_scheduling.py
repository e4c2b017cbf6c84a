"""PTX for sm_61 gets that GPU's scheduling of warps on Hopper too, so a wrongly accepted kernel shows."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import anysm
import pytest
import spinning_kernels
from spinning_kernels import THREADS, WORDS

SEEDS = range(int(os.environ.get("ANYSM_SEEDS", "300")))


def test_no_accepted_kernel_gives_up_or_reads_too_early(tmp_path):
    def built(seed, max_arch, **options):
        settings = {"ANYSM_MAX_ARCH": max_arch, "ANYSM_CACHE_DIR": tmp_path}
        text = spinning_kernels.source(seed)
        try:
            return anysm.load_source(text, settings=settings, **options)["waits"]
        except anysm.Error as error:
            if error.code in ("no_driver", "stub_driver", "no_gpu"):
                pytest.skip("no GPU")
            if error.code != "unsafe_lowering":
                raise
            return None

    def results_of(kernel):
        memory, results = cupy.zeros((2, WORDS), "i4")
        kernel(memory, memory, results, 1, threads=THREADS, block=THREADS)
        return results.tolist()

    with ThreadPoolExecutor() as pool:
        native = list(pool.map(lambda seed: built(seed, ""), SEEDS))
        lowered = list(pool.map(lambda seed: built(seed, "sm_61"), SEEDS))
    cupy = pytest.importorskip("cupy")
    right = [results_of(kernel) for kernel in native]
    # Hopper itself lets some threads starve, such as those that poll with plain loads.
    ending = [seed for seed in SEEDS if not any(right[seed][:THREADS])]
    assert len(ending) > 0.9 * len(SEEDS)

    accepted = [seed for seed in ending if lowered[seed]]
    assert len(accepted) > len(SEEDS) / 5
    assert [seed for seed in accepted if results_of(lowered[seed]) != right[seed]] == []

    refused = [seed for seed in ending if not lowered[seed]][:20]
    forced = {seed: built(seed, "sm_61", assume_safe=True) for seed in refused}
    wrong = [seed for seed in refused if results_of(forced[seed]) != right[seed]]
    print(f"{len(accepted)} accepted; of {len(refused)} refused, {len(wrong)} go wrong")
    assert wrong


CHECKED = """
__device__ __noinline__ int of_neighbour_if(int value) {
  return value != 0 ? __shfl_xor_sync(~0u, value, 1) : 0;
}
extern "C" __global__ void in_callee(const int* takes, int* out) {
  out[threadIdx.x] = of_neighbour_if(takes[threadIdx.x]);
}
extern "C" __global__ void in_last_round(const int* takes, int* out) {
  for (int round = 0; round < takes[0] + 3; ++round) {
    if (round < 3 || takes[threadIdx.x] != 0) out[threadIdx.x] += __shfl_xor_sync(~0u, round, 1);
  }
}
extern "C" __global__ void before_exit(const int* takes, int* out) {
  int value = 7;
  if (takes[threadIdx.x] != 0) {
    __syncthreads();
    value = out[63 - threadIdx.x] + 1;
  }
  out[threadIdx.x] = value;
}
extern "C" __global__ void by_warp(const int* takes, int* out) {
  if (threadIdx.x < 32) {
    out[threadIdx.x] = __shfl_xor_sync(~0u, takes[threadIdx.x], 1);
  } else {
    atomicAdd(out + 32, __shfl_xor_sync(~0u, 7 * threadIdx.x, 1));
  }
}
"""
# A trap spoils the context, so each launch has a process.
LAUNCH = """
import sys, anysm, cupy
name, takers, width, rows = sys.argv[1], *map(int, sys.argv[2:])
kernel = anysm.load_source(sys.stdin.read(), settings={"ANYSM_MAX_ARCH": "sm_61"})[name]
takes, out = (cupy.arange(64) < takers).astype("i4"), cupy.zeros(64, "i4")
kernel(takes, out, grid=1, block=(width, rows))
print(out[:32].tolist())
"""


@pytest.mark.parametrize(
    ("name", "takers", "block", "right"),
    [
        ("in_callee", 32, (32, 1), [1] * 32),
        ("in_callee", 16, (32, 1), None),
        ("in_last_round", 16, (32, 1), [6] * 16 + [3] * 16),
        ("before_exit", 32, (32, 1), [1] * 32),
        ("before_exit", 16, (32, 1), None),
        ("by_warp", 32, (48, 1), [1] * 32),
        ("by_warp", 32, (48, 2), None),
    ],
)
def test_a_check_traps_only_where_the_old_scheduling_matters(
    name, takers, block, right
):
    pytest.importorskip("cupy")
    command = [sys.executable, "-c", LAUNCH, name, *map(str, (takers, *block))]
    run = subprocess.run(
        command, input=CHECKED, capture_output=True, text=True, check=False
    )
    assert run.stdout.strip() == str(right or ""), run.stderr
    assert ("unspecified launch failure" in run.stderr) == (right is None)
