"""Measures anysm.tune beside Kernel Tuner, and what a stored choice and deduced types cost.

It needs a GPU, PyTorch, CuPy and Kernel Tuner. See docs/performance.md.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anysm
import kernel_tuner
import torch

SOURCE = Path(__file__).parent / "kernels/tuned.cu"
SIZE = 2048
SPACE = {
    "block_size_x": [16, 32, 64],
    "block_size_y": [4, 8, 16],
    "tile_x": [1, 2, 4, 8],
    "tile_y": [1, 2, 4, 8],
}
SAXPY = (
    "template <class T> __global__ void saxpy(T* y, const T* x, T a) { *y += a * *x; }"
)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def medians(runs: int, *works: Callable[[], object]) -> list[float]:
    samples = [[seconds(work) for work in works] for _ in range(runs)]
    return [statistics.median(each) for each in zip(*samples)]


def row(work: str, ours: float, against: str, theirs: float, target: float) -> None:
    missed = "" if ours / theirs <= target else ", MISSED"
    print(
        f"| {work} | {ours * 1e3:.4g} | {against} | {theirs * 1e3:.4g} | {ours / theirs:.2f}x | {target}x{missed} |",
        flush=True,
    )


def compare(name: str) -> None:
    a, b = torch.randn(2, SIZE, SIZE, device="cuda")
    c = torch.zeros_like(a)

    def run(kernel: anysm.Kernel, defines: dict[str, Any]) -> Any:
        threads = SIZE // defines["tile_x"], SIZE // defines["tile_y"]
        kernel(
            c,
            a,
            b,
            threads=threads,
            block=(defines["block_size_x"], defines["block_size_y"]),
        )
        return c

    def stored() -> anysm.Tuned:
        return anysm.tune(SOURCE, name, defines=SPACE)

    ours = seconds(lambda: anysm.tune(SOURCE, name, defines=SPACE, run=run))
    host = [each.cpu().numpy() for each in (c, a, b)]
    results: list[dict[str, Any]] = []
    theirs = seconds(
        lambda: results.extend(
            kernel_tuner.tune_kernel(
                name,
                SOURCE.read_text(),
                (SIZE, SIZE),
                host,
                SPACE,
                lang="cupy",
                quiet=True,
                grid_div_x=["block_size_x", "tile_x"],
                grid_div_y=["block_size_y", "tile_y"],
            )[0]
        )
    )
    row(
        f"Tuning {len(results)} candidates of a {name}",
        ours,
        "Kernel Tuner",
        theirs,
        0.2,
    )

    best = min(
        (each for each in results if isinstance(each.get("time"), float)),
        key=lambda each: each["time"],
    )
    its_defines = {key: best[key] for key in SPACE}
    tuned, its_kernel = stored(), anysm.load(SOURCE, defines=its_defines)[name]
    chosen, its = medians(
        15,
        lambda: [run(tuned.kernel, tuned.defines) for _ in range(50)],
        lambda: [run(its_kernel, its_defines) for _ in range(50)],
    )
    row(f"50 launches of the chosen {name}", chosen, "Kernel Tuner's choice", its, 1.03)

    started, named = medians(
        101,
        lambda: run(*stored()[:2]),
        lambda: run(anysm.load(SOURCE, defines=tuned.defines)[name], tuned.defines),
    )
    row(f"A start of the {name} with its stored choice", started, "by name", named, 1.1)


def compare_launches() -> None:
    y, x = torch.zeros(2, 8, device="cuda")
    module = anysm.load_source(SAXPY)

    def launches(kernel: anysm.Kernel) -> Callable[[], None]:
        def work() -> None:
            for _ in range(1000):
                kernel(y, x, 2.0, threads=1)

        return work

    deduced, named = medians(
        31, launches(module["saxpy"]), launches(module["saxpy<float>"])
    )
    row("1,000 launches with deduced types", deduced, "by name", named, 1.1)


def main() -> None:
    print(
        "| Work | ms | Against | Its ms | Ratio | Target |\n|---|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            ANYSM_CACHE_DIR=f"{folder}/anysm",
            CUPY_CACHE_DIR=f"{folder}/cupy",
            CUDA_CACHE_DISABLE="1",
        )
        compare("product")
        compare("stencil")
        compare_launches()


if __name__ == "__main__":
    main()
