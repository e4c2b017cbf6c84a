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


SKIPPING = """
import sys
import anysm
import cupy

kernel = anysm.load_source('''
__device__ __noinline__ int of_neighbour(int value) { return __shfl_xor_sync(~0u, value, 1); }
extern "C" __global__ void sums(const int* takes, int* out, int rounds, int calls) {
  int sum = 0;
  for (int round = 0; round < rounds; ++round) {
    if (takes[round * 32 + threadIdx.x] == 0) continue;
    sum += calls ? of_neighbour(round) : __shfl_xor_sync(~0u, round, 1);
  }
  out[threadIdx.x] = sum;
}''', settings={"ANYSM_MAX_ARCH": "sm_61"})["sums"]
takes = cupy.ones((4, 32), "i4")
takes[int(sys.argv[1]), 16:] = 0
out = cupy.zeros(32, "i4")
kernel(takes, out, 4, int(sys.argv[2]), threads=32, block=32)
print(out.tolist())
"""


@pytest.mark.parametrize("calls", ["0", "1"])
def test_lanes_that_miss_a_shuffle_trap_only_if_they_come_to_another(calls):
    pytest.importorskip("cupy")

    def run(skipped_round):
        command = [sys.executable, "-c", SKIPPING, skipped_round, calls]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    last = run("3")
    assert last.stdout.strip() == str([6] * 16 + [3] * 16), last.stderr
    earlier = run("1")
    assert earlier.stdout == ""
    assert "unspecified launch failure" in earlier.stderr
