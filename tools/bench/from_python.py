"""The probes of the Python package: from_python.py first WAY | launches LIBRARY

Both launch a kernel with three tensors and two scalars. All imports, the context, the data and
the source's text are ready before the clock starts.
"""

import ctypes
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import anysm
import cupy
import numpy
import torch

COUNT, BLOCK, BATCH = 4096, 256, 200
SOURCE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "kernels", "three.cu")
Launch = Callable[[], object]


def by_anysm(tensors: Any, text: str) -> Launch:
    kernel = anysm.load_source(text)["three"]
    z, x, y = tensors
    return lambda: kernel(z, x, y, 2.0, COUNT, threads=COUNT)


def by_cupy(arrays: Any, text: str) -> Launch:
    kernel = cupy.RawKernel(text, "three")
    z, x, y = arrays
    shape = (COUNT // BLOCK,), (BLOCK,)
    return lambda: kernel(*shape, (z, x, y, numpy.float32(2), numpy.int32(COUNT)))


def by_cuda_core(core: Any, arrays: Any, text: str) -> Launch:
    device = core.Device()
    options = core.ProgramOptions(arch=f"sm_{device.arch}")
    cache = core.utils.FileStreamProgramCache(os.environ["CORE_CACHE_DIR"])
    key = core.utils.make_program_cache_key(
        code=text, code_type="c++", options=options, target_type="cubin"
    )
    if cubin := cache.get(key):
        code = core.ObjectCode.from_cubin(cubin)
    else:
        code = cache[key] = core.Program(text, "c++", options).compile("cubin")
    kernel, stream = code.get_kernel("three"), device.default_stream
    shape = core.LaunchConfig(grid=COUNT // BLOCK, block=BLOCK)
    z, x, y = arrays
    return lambda: core.launch(
        stream,
        shape,
        kernel,
        z.data.ptr,
        x.data.ptr,
        y.data.ptr,
        numpy.float32(2),
        numpy.int32(COUNT),
    )


def by_torch(tensors: Any, text: str) -> Launch:
    kernel = torch.cuda._compile_kernel(text.replace("float a", "double a"), "three")
    z, x, y = tensors
    return lambda: kernel((COUNT // BLOCK, 1, 1), (BLOCK, 1, 1), [z, x, y, 2.0, COUNT])


def by_triton(tensors: Any) -> Launch:
    import triton
    import triton.language as tl

    @triton.jit
    def three(z, x, y, a, n):  # Triton gives annotations a meaning of its own
        i = tl.program_id(0) * 256 + tl.arange(0, 256)
        tl.store(z + i, a * tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)

    z, x, y = tensors
    return lambda: three[(COUNT // BLOCK,)](z, x, y, 2.0, COUNT)


def in_cpp(library: str, tensors: Any) -> Launch:
    """A whole batch, through anysm.hpp."""
    batch = ctypes.CDLL(library).launch_three
    addresses = [ctypes.c_void_p(tensor.data_ptr()) for tensor in tensors]
    return lambda: batch(SOURCE.encode(), *addresses, COUNT, BATCH)


def time_launches(ways: dict[str, Launch], result: Any) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(41):
        for name, launch in ways.items():
            result.zero_()
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(1 if name == "cpp" else BATCH):
                launch()
            times[name].append((time.perf_counter() - start) / BATCH)
            torch.cuda.synchronize()
            assert result.sum().item() == 3 * COUNT, name
    return {name: statistics.median(each) for name, each in times.items()}


def main() -> None:
    from cuda import core
    from cuda.core import utils  # noqa: F401

    tensors = list(torch.ones(3, COUNT, device="cuda"))
    arrays = [cupy.asarray(tensor) for tensor in tensors]
    core.Device().set_current()
    with open(SOURCE) as file:
        text = file.read()
    makers: dict[str, Callable[[], Launch]] = {
        "anysm": lambda: by_anysm(tensors, text),
        "cupy": lambda: by_cupy(arrays, text),
        "cuda.core": lambda: by_cuda_core(core, arrays, text),
        "torch": lambda: by_torch(tensors, text),
        "triton": lambda: by_triton(tensors),
        "cpp": lambda: in_cpp(sys.argv[2], tensors),
    }
    print("ready", flush=True)
    input()
    tensors[0].zero_()
    torch.cuda.synchronize()
    if sys.argv[1] == "launches":
        figures = time_launches(
            {name: make() for name, make in makers.items()}, tensors[0]
        )
    else:
        start = time.perf_counter()
        makers[sys.argv[2]]()()
        torch.cuda.synchronize()
        figures = {
            "total": time.perf_counter() - start,
            "checksum": tensors[0].sum().item(),
        }
    print(json.dumps(figures), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
