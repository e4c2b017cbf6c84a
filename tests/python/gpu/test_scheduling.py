"""PTX for sm_61 gets that GPU's scheduling of warps on Hopper too, so a wrongly accepted kernel shows."""

import os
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
