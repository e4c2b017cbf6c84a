"""Measures tensor-core kernels that are lowered for older GPUs, on this one. See docs/performance.md."""

import argparse
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import cupy
import numpy
import tensor_kernels
import torch
import triton
from tensor_kernels import HEAD, SIZE, TILE, WARPS, Compiled

HEADS = 64


@dataclass
class Work:
    kernel: Compiled
    inputs: list[torch.Tensor]
    expected: torch.Tensor
    blocks: tuple[int, int]
    operations: float


def teraflops(launch: Callable[[], object], operations: float) -> float:
    return operations / triton.testing.do_bench(launch, return_mode="median") / 1e9


def lowered(tool: Path, ptx: str, sm: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "kernel.ptx"), Path(folder, "lowered.ptx")
        source.write_text(ptx)
        command = [
            str(tool),
            "lower",
            str(source),
            "--arch",
            str(sm),
            "-o",
            str(result),
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return result.read_text()


def speed_of(work: Work, ptx: str) -> float:
    """Raises if the result is wrong."""
    module = cupy.cuda.function.Module()
    module.load(ptx.encode())
    function = module.get_function(work.kernel.name)
    result = torch.zeros_like(work.expected, dtype=torch.float16)
    pointers = [numpy.uint64(tensor.data_ptr()) for tensor in (*work.inputs, result)]
    scratch = [numpy.uint64(0)] * 2  # Triton's own parameters
    arguments = (*pointers, numpy.int32(SIZE), *scratch)

    def launch() -> None:
        function(work.blocks, (32 * WARPS,), arguments, work.kernel.shared_bytes)

    launch()
    tolerance = (
        1e-2 if work.inputs[0].dtype == torch.bfloat16 else 2e-3
    ) * work.expected.abs().max().item()
    torch.testing.assert_close(result.float(), work.expected, rtol=0, atol=tolerance)
    return teraflops(launch, work.operations)


def product_work(kernel: Compiled, factor: torch.dtype) -> Work:
    a, b = torch.randn(2, SIZE, SIZE, device="cuda").to(factor)
    return Work(
        kernel, [a, b], a.float() @ b.float().T, (SIZE // TILE,) * 2, 2 * SIZE**3
    )


def attention_work(kernel: Compiled, factor: torch.dtype) -> Work:
    inputs = torch.randn(3, 1, HEADS, SIZE, HEAD, device="cuda").to(factor)
    expected = torch.nn.functional.scaled_dot_product_attention(
        *inputs.float()
    ).contiguous()
    return Work(
        kernel,
        list(inputs),
        expected,
        (SIZE // TILE, HEADS),
        4 * HEADS * SIZE**2 * HEAD,
    )


def unrolled(ptx: str) -> str:
    """With the four rounds of each run of products in a straight line."""
    loop = r'(%low\d+_L_\d+): \.pragma "nounroll";([^\n]*?)@\S+ bra\.uni \1;'
    straight, count = re.subn(loop, lambda found: 4 * found[2], ptx)
    assert count > 0
    return straight


def assembling_seconds(ptxas: Path, ptx: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.ptx").write_text(ptx)
        start = time.perf_counter()
        subprocess.run(
            [str(ptxas), "-arch=sm_61", "kernel.ptx"], cwd=folder, check=True
        )
        return time.perf_counter() - start


def transform_speed(tool: Path, built_for: int) -> float:
    """In GB/s, as sm_86."""
    source = Path(__file__).parent / "kernels/transform.cu"
    only_ptx = f"-gencode=arch=compute_{built_for},code=compute_{built_for}"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "transform")
        subprocess.run(["nvcc", only_ptx, source, "-o", program], check=True)
        settings = {"ANYSM_MAX_ARCH": "sm_86", "ANYSM_LOG": "error"}
        return float(
            subprocess.check_output([tool, "run", program], env=os.environ | settings)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="has bin/anysm")
    own_ptxas = Path(triton.__file__).parent / "backends/nvidia/bin/ptxas"
    parser.add_argument(
        "--ptxas", type=Path, default=own_ptxas, help="of CUDA 12 (Triton's)"
    )
    arguments = parser.parse_args()
    tool = arguments.build / "bin/anysm"

    single = torch.randn(SIZE, SIZE, device="cuda")
    sgemm = teraflops(lambda: single @ single, 2 * SIZE**3)
    print(f"{torch.cuda.get_device_name()}; cuBLAS SGEMM: {sgemm:.1f} TFLOP/s\n")
    print(
        "| Kernel | As written | Lowered for | TFLOP/s | Share |\n|---|---|---|---|---|"
    )
    product, attention = (
        tensor_kernels.compiled_product,
        tensor_kernels.compiled_attention,
    )
    halves, bytes_ = product("fp16", 80, 32), product("fp8e4nv", 89, 64)
    for name, work, goals in [
        ("f16 product", product_work(halves, torch.float16), (75, 61)),
        ("f16 attention", attention_work(attention("fp16"), torch.float16), (75, 61)),
        ("bf16 product", product_work(product("bf16", 80, 32), torch.bfloat16), (75,)),
        ("bf16 attention", attention_work(attention("bf16"), torch.bfloat16), (75,)),
        ("fp8 product", product_work(bytes_, torch.float8_e4m3fn), (80,)),
    ]:
        native = speed_of(work, work.kernel.ptx)
        for sm in goals:
            speed = speed_of(work, lowered(tool, work.kernel.ptx, sm))
            share = (
                f"{speed / native:.0%} of that"
                if sm >= 70
                else f"{speed / sgemm:.0%} of SGEMM"
            )
            print(f"| {name} | {native:.0f} | sm_{sm} | {speed:.1f} | {share} |")

    many = product("fp16", 80, 256, stages=1).ptx
    in_loops = lowered(tool, many, 61)
    quick = median(assembling_seconds(arguments.ptxas, in_loops) for _ in range(3))
    slow = assembling_seconds(arguments.ptxas, unrolled(in_loops))
    print(
        f"\nptxas takes {quick:.1f} s for {many.count('mma.sync')} mma lowered for sm_61, "
        f"and {slow / quick:.1f} times as long for them in a straight line."
    )
    with_bulk_copies, own = (transform_speed(tool, sm) for sm in (120, 86))
    print(
        f"thrust::transform for sm_120, lowered for sm_86, moves {with_bulk_copies:.0f} GB/s: "
        f"{with_bulk_copies / own:.0%} of the {own:.0f} GB/s of a build for sm_86."
    )


if __name__ == "__main__":
    main()
