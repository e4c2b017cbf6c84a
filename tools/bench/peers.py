"""The probes for CuPy and cuda.core: peers.py cupy|cuda.core SOURCE KERNEL INCLUDE...

Imports, the context and the data are ready before the clock starts.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cupy
import numpy

COUNT = 4096
BLOCK = 256
FirstLaunch = Callable[[str, str, list[str], tuple], None]


def with_cupy() -> FirstLaunch:
    def run(source: str, name: str, _: list[str], arguments: tuple) -> None:
        kernel = cupy.RawKernel(source, name, options=("-std=c++17",))
        kernel((COUNT // BLOCK,), (BLOCK,), arguments)

    return run


def with_cuda_core() -> FirstLaunch:
    from cuda import core
    from cuda.core.utils import FileStreamProgramCache, make_program_cache_key

    device = core.Device()
    device.set_current()
    arch = f"sm_{device.arch}"

    def run(source: str, name: str, includes: list[str], arguments: tuple) -> None:
        options = core.ProgramOptions(arch=arch, std="c++17", include_path=includes)
        cache = FileStreamProgramCache(os.environ["CORE_CACHE_DIR"])
        # A careful user would hash the headers here. Not doing so is its best case.
        key = make_program_cache_key(
            code=source,
            code_type="c++",
            options=options,
            target_type="cubin",
            extra_digest=b"headers",
        )
        if cubin := cache.get(key):
            code = core.ObjectCode.from_cubin(cubin)
        else:
            code = cache[key] = core.Program(source, "c++", options).compile("cubin")
        shape = core.LaunchConfig(grid=COUNT // BLOCK, block=BLOCK)
        source_words, result, count = arguments
        pointers = (source_words.data.ptr, result.data.ptr)
        core.launch(
            device.default_stream, shape, code.get_kernel(name), *pointers, count
        )
        device.sync()

    return run


def main() -> None:
    peer, path, name, *includes = sys.argv[1:]
    run = {"cupy": with_cupy, "cuda.core": with_cuda_core}[peer]()
    source = Path(path).read_text()
    words = numpy.arange(COUNT, dtype=numpy.uint32) * numpy.uint32(2654435761)
    result = cupy.empty(COUNT, numpy.uint32)
    arguments = (cupy.asarray(words), result, numpy.uint32(COUNT))
    print("ready", flush=True)
    input()
    result.data.memset(0, result.nbytes)
    cupy.cuda.runtime.deviceSynchronize()
    start = time.perf_counter()
    run(source, name, includes, arguments)
    cupy.cuda.runtime.deviceSynchronize()
    total = time.perf_counter() - start
    checksum = int(result.get().sum(dtype=numpy.uint32))
    print(json.dumps({"total": total, "checksum": checksum}), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
