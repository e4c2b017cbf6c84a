"""Measures Triton under `anysm run` as an older GPU, on this one. See docs/performance.md."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import cupy
import numpy
import torch
import triton
from lowering import lowered, teraflops

sys.path.insert(0, str(Path(__file__).parents[2] / "tests/cases/programs"))
from triton_kernels import attention, matmul  # noqa: E402

SIZE, HEADS = 4096, 16
MAX_DYNAMIC_SHARED = 8  # the attribute
# The rows, columns and depth of a tile, the warps and the stages.
PRODUCTS = [
    (128, 128, 32, 4, 3),
    (128, 128, 32, 8, 2),
    (64, 64, 32, 4, 2),
    (128, 64, 32, 4, 2),
]
LARGE_PRODUCT = (128, 256, 64, 8, 4)  # 144 KB
# The rows and columns of a tile, the warps and the stages.
ATTENTIONS = [(128, 64, 4, 2), (128, 32, 8, 2), (64, 64, 4, 2), (64, 32, 4, 2)]


def product_speed(
    rows: int, columns: int, depth: int, warps: int, stages: int
) -> float:
    a, b, c = torch.randn(3, SIZE, SIZE, device="cuda").half()
    kernel = matmul[(SIZE // rows * SIZE // columns,)]
    shape = (SIZE, SIZE, SIZE, rows, columns, depth)
    milliseconds = triton.testing.do_bench(
        lambda: kernel(a, b, c, *shape, num_warps=warps, num_stages=stages),
        return_mode="median",
    )
    torch.testing.assert_close(c, a @ b, rtol=0.01, atol=0.5)
    return float(2 * SIZE**3 / milliseconds / 1e9)


def attention_speed(rows: int, columns: int, warps: int, stages: int) -> float:
    q, k, v, o = torch.randn(4, HEADS, SIZE, 64, device="cuda").half()
    kernel = attention[(SIZE // rows, HEADS)]
    milliseconds = triton.testing.do_bench(
        lambda: kernel(
            q, k, v, o, SIZE, 64, rows, columns, num_warps=warps, num_stages=stages
        ),
        return_mode="median",
    )
    right = torch.nn.functional.scaled_dot_product_attention(q[None], k[None], v[None])
    torch.testing.assert_close(o, right[0], rtol=0.01, atol=0.01)
    return float(4 * HEADS * SIZE**2 * 64 / milliseconds / 1e9)


def measure(work: str) -> float:
    if work == "product":
        return max(product_speed(*tile) for tile in PRODUCTS)
    if work == "attention":
        return max(attention_speed(*tile) for tile in ATTENTIONS)
    return product_speed(*LARGE_PRODUCT)


def unspilled(tool: Path, sm: int) -> float:
    """The large product, lowered in the same way, with this GPU's own shared memory."""
    rows, columns, depth, warps, stages = LARGE_PRODUCT
    pointers = dict.fromkeys("abc", "*fp16") | dict.fromkeys("MNK", "i32")
    tile = {"BM": rows, "BN": columns, "BK": depth}
    source = triton.compiler.ASTSource(
        matmul,
        pointers | dict.fromkeys(tile, "constexpr"),
        tile,
        {(at,): [["tt.divisibility", 16]] for at in range(6)},
    )
    target = triton.backends.compiler.GPUTarget("cuda", max(sm, 80), 32)
    compiled = triton.compile(
        source, target, {"num_warps": warps, "num_stages": stages}
    )
    module = cupy.cuda.function.Module()
    module.load(lowered(tool, compiled.asm["ptx"], sm).encode())
    function = module.get_function("matmul")
    tensors = torch.randn(3, SIZE, SIZE, device="cuda").half()
    addresses = [numpy.uint64(tensor.data_ptr()) for tensor in tensors]
    arguments = (*addresses, *[numpy.int32(SIZE)] * 3, *[numpy.uint64(0)] * 2)
    shape = (SIZE // rows * SIZE // columns,), (32 * warps,)
    shared = compiled.metadata.shared
    cupy.cuda.driver.funcSetAttribute(function.ptr, MAX_DYNAMIC_SHARED, shared)
    return teraflops(lambda: function(*shape, arguments, shared), 2 * SIZE**3)


def under_anysm(tool: Path, work: str, sm: int, *options: str) -> float:
    command = [
        str(tool),
        "run",
        *options,
        "--",
        sys.executable,
        __file__,
        "--one",
        work,
    ]
    settings = {"ANYSM_MAX_ARCH": f"sm_{sm}", "ANYSM_LOG": "error"}
    return float(subprocess.check_output(command, env=os.environ | settings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build", help="has bin/anysm")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        print(measure(arguments.one))
        return
    tool = arguments.build / "bin/anysm"

    def row(work: str, speed: float, against: str, its: float, target: float) -> None:
        missed = "" if speed / its >= target else ", MISSED"
        figures = f"{speed:.1f} | {against} | {its:.1f} | {speed / its:.2f}x"
        print(f"| {work} | {figures} | {target}x{missed} |", flush=True)

    print("| Work | TFLOP/s | Against | Its TFLOP/s | Ratio | Target |")
    print("|---|---|---|---|---|---|")
    for sm, target in ((61, 0.8), (75, 0.55), (86, 0.33)):
        spilled, whole = under_anysm(tool, "large", sm), unspilled(tool, sm)
        row(f"144 KB product as sm_{sm}", spilled, "not spilled", whole, target)
    for work, target in (("product", 6), ("attention", 4)):
        shown, own = (
            under_anysm(tool, work, 75, *how) for how in ((), ("--present=none",))
        )
        row(f"f16 {work} as sm_75", shown, "Triton's code for sm_75", own, target)


if __name__ == "__main__":
    main()
