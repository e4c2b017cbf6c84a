"""The package with the real frameworks, on a real GPU, as it is and as if on Pascal."""

import ctypes
import multiprocessing

import anysm
import numpy
import pytest

SOURCE = """
#include <cuda_bf16.h>
template <class T> __global__ void saxpy(T* y, const T* x, T a, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = y[i] + a * x[i];
}
__constant__ int offset;
__global__ void total(int* sum, const int* x) {
  const int part = __reduce_add_sync(~0u, x[threadIdx.x] + offset);
  if (threadIdx.x % 32 == 0) atomicAdd(sum, part);
}
__global__ void slow_fill(float* x, float value, int n) {
  for (const long long start = clock64(); clock64() - start < 50000000;) {}
  for (int i = 0; i < n; ++i) x[i] = value;
}
"""
LISTED = ["saxpy<float>", "saxpy<__nv_bfloat16>"]
N = 1000


@pytest.fixture(scope="module", params=["", "sm_61"])
def ops(request, tmp_path_factory):
    settings = {
        "ANYSM_MAX_ARCH": request.param,
        "ANYSM_CACHE_DIR": tmp_path_factory.mktemp("cache"),
    }
    module = anysm.load_source(SOURCE, instantiate=LISTED, settings=settings)
    try:
        assert module["total"].report().rules == ("redux" if request.param else "")
    except anysm.Error as error:
        if error.code not in ("no_driver", "stub_driver", "no_gpu"):
            raise
        pytest.skip("no GPU")
    return module


@pytest.fixture
def torch(ops):
    return pytest.importorskip("torch")


@pytest.fixture
def cupy(ops):
    return pytest.importorskip("cupy")


def test_torch(ops, torch):
    for name, dtype in zip(LISTED, (torch.float32, torch.bfloat16)):
        x = (torch.arange(N, device="cuda") % 50).to(dtype)
        y = torch.ones_like(x)
        ops[name](y, torch.nn.Parameter(x), 2.0, N, threads=N)
        assert torch.equal(y, 1 + 2 * x)


def test_torch_is_checked(ops, torch):
    x = torch.ones(N, device="cuda")
    for wrong in (
        x.cpu(),
        x.double(),
        x[::2],
        x.to_sparse(),
        torch.ones(1, dtype=torch.cfloat).cuda().conj().imag,
    ):
        with pytest.raises(anysm.ArgumentError, match="parameter 2"):
            ops["saxpy<float>"](x, wrong, 2.0, 1, threads=1)


def test_torch_on_a_side_stream_and_in_a_graph(ops, torch):
    x, y = torch.zeros(2, N, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        ops["slow_fill"](x, 3.0, N, threads=1, block=1)
        assert (
            not torch.cuda.current_stream().query()
            and torch.cuda.default_stream().query()
        )
        assert x.sum().item() == 3 * N
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        ops["saxpy<float>"](y, x, 1.0, N, threads=N)
        ops["saxpy<float>"](
            y, x, 1, N, threads=N
        )  # an int for a float goes the slower way
    graph.replay()
    graph.replay()
    assert y.sum().item() == 12 * N


def test_cupy_on_a_side_stream_with_a_variable(ops, cupy):
    ops.variable("offset").write(numpy.int32(2))
    assert cupy.asarray(ops.variable("offset")).view("i4").item() == 2
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, total = cupy.arange(64, dtype="i4"), cupy.zeros(1, "i4")
        ops["total"](total, x, grid=1, block=64)
        assert total.item() == x.sum().item() + 2 * 64
        filled = cupy.zeros(N, "f4")
        ops["slow_fill"](filled, 3.0, N, threads=1, block=1)
        assert not stream.done and filled.sum().item() == 3 * N


def test_two_frameworks_on_their_own_streams(ops, torch, cupy):
    y = torch.zeros(N, device="cuda")
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.zeros(N, "f4")
        ops["slow_fill"](x, 3.0, N, threads=1, block=1)
        ops["saxpy<float>"](y, x, 2.0, N, threads=N)
    assert y.sum().item() == 6 * N


def test_jax(ops, cupy):
    jnp = pytest.importorskip("jax.numpy")
    x = jnp.cumsum(jnp.ones(N, "f4"))
    for stream in (cupy.cuda.Stream.null, cupy.cuda.Stream(non_blocking=True)):
        with stream:
            y = cupy.ones(N, "f4")
            ops["saxpy<float>"](y, x, 2.0, N, threads=N)
            assert jnp.array_equal(jnp.from_dlpack(y), 1 + 2 * x)
    with pytest.raises(anysm.ArgumentError, match="read-only"):
        ops["saxpy<float>"](x, x, 2.0, N, threads=N)


def verdict_in_child():
    module = anysm.load_source(
        "__global__ void k() {}", settings={"ANYSM_CACHE_DIR": "none"}
    )
    module["k"](threads=1)
    return module["k"].report().verdict


def test_a_spawned_child(ops):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(verdict_in_child) == "native"


def test_a_launch_without_arrays_follows_torch(ops, torch):
    x = torch.zeros(N, device="cuda")
    address = ctypes.c_void_p(x.data_ptr())
    fill = ops["slow_fill"]
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        fill(address, 3.0, N, grid=1, block=1)
        assert x.sum().item() == 3 * N
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        fill(address, 5.0, N, grid=1, block=1)
    x.zero_()
    graph.replay()
    assert x.sum().item() == 5 * N


def test_a_negated_view_of_one_element_is_refused(torch):
    module = anysm.load_source("__global__ void k(const double* x) {}")
    z = torch.ones(1, dtype=torch.complex128, device="cuda")
    with pytest.raises(anysm.ArgumentError, match="negated"):
        module["k"](z.conj().imag, threads=1)
