"""What a launch is checked against, and what it is ordered with."""

import ctypes
import sys
from types import SimpleNamespace

import anysm
import pytest
from machine import (
    ByCapsule,
    ByExchange,
    ByInterface,
    count_calls,
    last_launch,
    new_stream,
)

SOURCE = """
__device__ int counter;
struct Quad { float v[4]; };
extern "C" __global__ void copy(float* to, const float* from) { *to = *from; }
__global__ void reset(int value) { counter = value; }
__global__ void wide(const double* x) {}
__global__ void quads(Quad* q) { q[0] = q[1]; }
"""


@pytest.fixture
def ops():
    return anysm.load_source(SOURCE)


def pretend(monkeypatch, framework, stream):
    current = SimpleNamespace(cuda_stream=stream, ptr=stream)
    cuda = SimpleNamespace(
        is_initialized=lambda: True,
        current_stream=lambda _: current,
        get_current_stream=lambda _: current,
    )
    monkeypatch.setitem(sys.modules, framework, SimpleNamespace(cuda=cuda))


def waits_in(action):
    def count():
        return count_calls("cuStreamSynchronize") + count_calls("cuCtxSynchronize")

    before = count()
    action()
    return count() - before


def test_a_c_kernel_checks_its_arrays(ops):
    ops["copy"](ByExchange(), ByCapsule(read_only=True), threads=1)
    with pytest.raises(anysm.ArgumentError, match="float64, not float32"):
        ops["copy"](ByExchange("f8"), ByExchange(), threads=1)
    with pytest.raises(anysm.ArgumentError, match="read-only"):
        ops["copy"](ByCapsule(read_only=True), ByExchange(), threads=1)


@pytest.mark.parametrize("framework", ["torch", "cupy"])
def test_a_launch_without_arrays_follows_the_framework(ops, monkeypatch, framework):
    stream = new_stream()
    pretend(monkeypatch, framework, stream)
    assert waits_in(lambda: ops["reset"](0, threads=1)) == 0
    assert last_launch().stream == stream
    ops["wide"](ctypes.c_void_p(256), threads=1)
    assert last_launch().stream == stream
    assert waits_in(lambda: ops["quads"](ops.variable("counter"), threads=1)) == 0
    assert last_launch().stream == stream
    ops["reset"](0, threads=1, stream=0)
    assert last_launch().stream == 0


def test_a_launch_without_arrays_is_ordered_with_both_frameworks(ops, monkeypatch):
    pretend(monkeypatch, "torch", new_stream())
    pretend(monkeypatch, "cupy", new_stream())
    assert waits_in(lambda: ops["reset"](0, threads=1)) == 2


def test_an_array_that_names_no_stream_is_not_left_on_another(ops):
    copy, other = ops["copy"], ByInterface(stream=new_stream())
    assert waits_in(lambda: copy(ByInterface(), other, threads=1)) == 1
    assert waits_in(lambda: copy(ByInterface(), ByInterface(), threads=1)) == 0


def test_a_variable_is_finished_when_a_framework_takes_it(ops):
    variable = ops.variable("counter")
    assert waits_in(lambda: variable.__cuda_array_interface__) == 1


class Watched(ByExchange):
    @property
    def __cuda_array_interface__(self):
        raise LookupError("the slow way")


def test_a_lone_element_goes_the_way_that_sees_a_negated_view(ops):
    with pytest.raises(LookupError):
        ops["wide"](Watched("f8", (1,), step=2), threads=1)


def test_a_pointer_to_a_struct_must_be_aligned(ops):
    capsule, tensor = ByCapsule(), Watched()
    capsule.tensor.offset = tensor.tensor.offset = 2
    with pytest.raises(anysm.ArgumentError, match="aligned to 4"):
        ops["quads"](capsule, threads=1)
    with pytest.raises(LookupError):
        ops["quads"](tensor, threads=1)


def test_a_variable_in_a_namespace_cuda_is_not_split():
    module = anysm.load_source("""namespace cuda { __device__ bool failed; }
        template <class T> __global__ void set() { cuda::failed = true; }
        template <class T> __global__ void get(bool* out) { *out = cuda::failed; }""")
    module["set<int>"]
    with pytest.raises(anysm.Error, match="own copy"):
        module["get<int>"]
