"""Templates from the call, and modules and kernels as ordinary objects of Python's."""

import copy
import ctypes
import os
import pickle
import struct
import subprocess
import sys
from pathlib import Path

import anysm
import numpy
import pytest
from machine import ByCapsule, ByExchange, ByInterface, last_launch

SOURCE = """
template <class T> __global__ void saxpy(T* y, const T* x, T a, int n) { *y += a * x[n]; }
template <int R, class T> __global__ void blur(T* y) { *y = y[R]; }
template <class T> __global__ void put(void* p, T value) { *(T*)p = value; }
namespace ns { __global__ void plain(int* p) { *p = 1; } }
"""
NO_TOOLKIT = {"ANYSM_TOOLKITS": "none"}


@pytest.mark.parametrize("kind", [ByExchange, ByInterface, ByCapsule])
def test_arrays_choose_the_instantiation_at_each_call(kind):
    saxpy = anysm.load_source(SOURCE)["saxpy"]
    for dtype, letter in [("f4", "f"), ("f8", "d"), ("i8", "q")] * 2:
        saxpy(kind(dtype), kind(dtype), 2 if letter == "q" else 2.0, 7, threads=7)
        assert last_launch().arguments[2] == struct.pack(letter, 2)
    with pytest.raises(anysm.ArgumentError, match="T = double from argument 2"):
        saxpy(kind("f4"), kind("f8"), 2.0, 7, threads=7)
    with pytest.raises(anysm.ArgumentError, match="saxpy<float>"):
        saxpy.report()


def test_numbers_choose_where_no_array_does_whatever_came_before():
    put = anysm.load_source(SOURCE)["put"]
    for value, letter in [
        (numpy.int32(1), "i"),
        (1, "q"),
        (ctypes.c_float(1), "f"),
        (1.0, "d"),
        (True, "?"),
    ] * 2:
        put(ByExchange(), value, threads=1)
        assert last_launch().arguments[1] == struct.pack(letter, 1)


def test_a_name_may_have_the_first_arguments_and_follows_a_reload():
    Path("k.cu").write_text(SOURCE)
    module = anysm.load("k.cu")
    blur = module["blur<3>"]
    blur(ByExchange(), threads=1)
    with pytest.raises(anysm.ArgumentError, match="'R'"):
        module["blur"](ByExchange(), threads=1)
    Path("k.cu").write_text(SOURCE.replace("T a,", "int a,"))
    saxpy = module["saxpy"]
    saxpy(ByExchange(), ByExchange(), 2, 7, threads=1)
    assert last_launch().arguments[2] == struct.pack("f", 2)
    assert blur.module.reload()
    saxpy(ByExchange(), ByExchange(), 2, 7, threads=1)
    assert last_launch().arguments[2] == struct.pack("i", 2)


@pytest.mark.parametrize("source", [True, False])
def test_a_package_serves_its_instantiations_with_no_toolkit(source):
    Path("k.cu").write_text("#include <cstdint>\n// a secret\n" + SOURCE)
    listed = ["saxpy<float>", "saxpy<int64_t>", "blur<3, float>", "blur<4, float>"]
    anysm.embed("k.cu", output="k.anysm", instantiate=listed, source=source)
    module = anysm.load("k.anysm", settings=NO_TOOLKIT)
    for dtype, letter in [("f4", "f"), ("i8", "q")]:
        module["saxpy"](ByExchange(dtype), ByExchange(dtype), 2, 7, threads=7)
        assert last_launch().arguments[2] == struct.pack(letter, 2)
    module["blur<4>"](ByExchange(), threads=1)
    assert module["saxpy<int64_t>"].parameters[2].size == 8
    with pytest.raises(anysm.Error) as raised:
        module["saxpy"](ByExchange("f8"), ByExchange("f8"), 2, 7, threads=7)
    assert raised.value.code == ("not_found" if source else "signature")
    tool = [sys.executable, "-m", "anysm", "inspect", "--json", "k.anysm"]
    assert ('"source"' in subprocess.check_output(tool, text=True)) == source


def test_a_package_with_no_source_keeps_each_branch():
    Path("k.cu").write_text(
        "__global__ void k(int* p) {\n#if __CUDA_ARCH__ >= 800\n*p = __reduce_add_sync(~0u, *p);\n#endif\n}"
    )
    anysm.embed("k.cu", output="k.anysm", source=False)
    assert [each.verdict for each in anysm.check("k.anysm", arch="61;86")] == [
        "lowered",
        "native",
    ]


def test_a_module_is_a_container():
    module = anysm.load_source(SOURCE, instantiate="saxpy<float>")
    assert list(module) == ["ns::plain", "saxpy<float>"]
    assert all(name in module for name in ["ns::plain", "saxpy", "blur<2>", "put<int>"])
    assert not any(name in module for name in ["plain", "absent", "absent<int>", 3])


def test_copies_share_the_kernel_and_pickles_need_no_file_and_start_no_cuda():
    Path("k.cu").write_text(SOURCE)
    module = anysm.load("k.cu", settings={"ANYSM_REMOTE_TOKEN": "a-secret"})
    layer = {"a": module["ns::plain"], "b": module["saxpy"], "module": module}
    assert copy.deepcopy(layer) == layer and copy.copy(layer["a"]) is layer["a"]
    Path("layer").write_bytes(pickle.dumps(layer))
    assert b"a-secret" not in Path("layer").read_bytes()
    os.remove("k.cu")
    script = """if True:
        import pickle, machine
        before = machine.count_calls("")
        layer = pickle.load(open("layer", "rb"))
        assert machine.count_calls("") == before
        assert layer["a"].module._native is layer["b"].module._native is layer["module"]._native
        layer["b"](machine.ByExchange(), machine.ByExchange(), 1.0, 1, threads=1)
        print(layer["a"].report().origin, *layer["module"])
    """
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    printed = subprocess.check_output(
        [sys.executable, "-c", script],
        env={**os.environ, "PYTHONPATH": path},
        text=True,
    )
    assert printed == "cache ns::plain\n"


def test_a_module_whose_variable_was_written_is_not_pickled():
    module = anysm.load_source(
        "__constant__ int w; __global__ void k(int* p) { *p = w; }"
    )
    module.variable("w").write(b"1")
    with pytest.raises(anysm.Error, match="would lose"):
        pickle.dumps(module["k"])


def test_function_occupancy_and_compile_source():
    kernel = anysm.load_source(SOURCE)["ns::plain"]
    registers = ctypes.c_int()
    ctypes.CDLL("libcuda.so.1").cuFuncGetAttribute(
        ctypes.byref(registers), 4, ctypes.c_void_p(kernel.function)
    )
    assert registers.value == kernel.report().registers > 0
    assert [kernel.occupancy((16, 16)), kernel.occupancy(256, shared_bytes=60000)] == [
        8,
        1,
    ]
    assert anysm.compile_source(SOURCE, arch=75).startswith(b"\x7fELF")


def test_curand_may_have_two_instantiations():
    module = anysm.load_source("""#include <curand_kernel.h>
        template <class T> __global__ void k(T* p) {
          curandState s; curand_init(1, threadIdx.x, p[0], &s); *p = curand_uniform(&s); }""")
    assert module["k<float>"].function != module["k<double>"].function


def test_the_header_that_no_toolkit_has_is_the_one_named():
    Path("k.cu").write_text(
        '#include <curand_kernel.h>\n#include "mine.h"\n__global__ void k() {}'
    )
    with pytest.raises(anysm.Error, match="mine.h") as raised:
        anysm.embed("k.cu", output="k.anysm")
    assert "curand" not in str(raised.value)
