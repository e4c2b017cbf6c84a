"""A matrix product and attention in Triton, as PTX for a chosen SM."""

from dataclasses import dataclass

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

SIZE = 4096
TILE = 128
HEAD = 64
KEYS = 64
WARPS = 4


@triton.jit
def product(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    size: int,
    tile: tl.constexpr,
    depth: tl.constexpr,
) -> None:
    """c = a times the transpose of b."""
    rows = tl.program_id(0) * tile + tl.arange(0, tile)
    columns = tl.program_id(1) * tile + tl.arange(0, tile)
    along = tl.arange(0, depth)
    left = a + rows[:, None] * size + along[None, :]
    right = b + columns[None, :] * size + along[:, None]
    sums = tl.zeros((tile, tile), tl.float32)
    for _ in range(0, size, depth):
        sums = tl.dot(tl.load(left), tl.load(right), sums)
        left += depth
        right += depth
    tl.store(c + rows[:, None] * size + columns[None, :], sums.to(tl.float16))


@triton.jit
def attention(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    size: int,
    tile: tl.constexpr,
    keys: tl.constexpr,
    head: tl.constexpr,
) -> None:
    start = tl.program_id(1) * size * head
    along = tl.arange(0, head)
    own = (
        start
        + (tl.program_id(0) * tile + tl.arange(0, tile))[:, None] * head
        + along[None, :]
    )
    others = start + tl.arange(0, keys)[:, None] * head + along[None, :]
    queries = tl.load(q + own)
    highest = tl.full((tile,), float("-inf"), tl.float32)
    total = tl.zeros((tile,), tl.float32)
    sums = tl.zeros((tile, head), tl.float32)
    for first in range(0, size, keys):
        scores = tl.dot(queries, tl.trans(tl.load(k + first * head + others))) * (
            1.44269504 / 8
        )
        higher = tl.maximum(highest, tl.max(scores, 1))
        weights = tl.exp2(scores - higher[:, None])
        shrink = tl.exp2(highest - higher)
        total = total * shrink + tl.sum(weights, 1)
        values = tl.load(v + first * head + others)
        sums = tl.dot(weights.to(values.dtype), values, sums * shrink[:, None])
        highest = higher
    tl.store(out + own, (sums / total[:, None]).to(tl.float16))


@dataclass
class Compiled:
    name: str
    ptx: str
    shared_bytes: int


def compiled(
    kernel: triton.JITFunction,
    pointers: list[str],
    constants: dict[str, int],
    sm: int,
    stages: int,
) -> Compiled:
    types = [*pointers, "i32", *["constexpr"] * len(constants)]
    aligned = {(at,): [["tt.divisibility", 16]] for at in range(len(pointers) + 1)}
    source = triton.compiler.ASTSource(
        kernel, dict(zip(kernel.arg_names, types, strict=True)), constants, aligned
    )
    options = {"num_warps": WARPS, "num_stages": stages}
    result = triton.compile(source, GPUTarget("cuda", sm, 32), options)
    return Compiled(result.metadata.name, result.asm["ptx"], result.metadata.shared)


def compiled_product(factor: str, sm: int, depth: int, stages: int = 4) -> Compiled:
    pointers = [f"*{factor}", f"*{factor}", "*fp16"]
    return compiled(product, pointers, {"tile": TILE, "depth": depth}, sm, stages)


def compiled_attention(factor: str) -> Compiled:
    return compiled(
        attention,
        [f"*{factor}"] * 3 + ["*fp16"],
        {"tile": TILE, "keys": KEYS, "head": HEAD},
        80,
        3,
    )
