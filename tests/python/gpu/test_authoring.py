"""Templates from the call, tuning, pickling and JAX's jit, on a real GPU."""

import pickle
import subprocess
import sys
from pathlib import Path

import anysm
import pytest

SOURCE = """
#include <cuda_fp16.h>
template <class T> __global__ void saxpy(T* y, const T* x, T a, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = y[i] + a * x[i];
}
template <class T> __global__ void square(T* y, const T* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] * x[i];
}
"""
# WAY 0 is slow, 1 is quick, 2 is quick and skips half of the work, and 3 faults.
TUNED = """
__device__ int calls;
__global__ void __launch_bounds__(256) add(float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (const long long start = clock64(); clock64() - start < (WAY == 0 ? 2000000 : WAY == 1 ? 200000 : 0);) {}
  if (WAY == 3) *(volatile int*)8 = 1;
  if (i < (WAY == 2 ? n / 2 : n)) y[i] += i == 0 ? ++calls : 1;
}
"""
N = 1000


@pytest.fixture
def ops(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ANYSM_CACHE_DIR", str(tmp_path / "cache"))
    Path("add.cu").write_text(TUNED)
    module = anysm.load_source(SOURCE)
    try:
        module["saxpy"]
    except anysm.Error as error:
        if error.code not in ("no_driver", "stub_driver", "no_gpu"):
            raise
        pytest.skip("no GPU")
    return module


def test_each_type_gets_its_instantiation_also_after_pickling(ops):
    torch = pytest.importorskip("torch")
    for saxpy in (ops["saxpy"], pickle.loads(pickle.dumps(ops["saxpy"]))):
        for dtype in (torch.float32, torch.float16, torch.int64):
            x = torch.arange(N, device="cuda").to(dtype)
            y = torch.zeros_like(x)
            saxpy(y, x, 2, N, threads=N)
            assert torch.equal(y, 2 * x)
    assert ops["saxpy<float>"].occupancy(256) > ops["saxpy<float>"].occupancy(1024) > 0


def test_tuning_on_a_side_stream_keeps_the_fastest_right_one(ops):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        y = torch.ones(N, device="cuda")

        def run(kernel, defines):
            kernel(y, N, threads=N, block=defines["BLOCK"])
            return y

        tuned = anysm.tune(
            "add.cu", "add", defines={"WAY": [0, 2, 1], "BLOCK": [128, 512]}, run=run
        )
        assert tuned.defines == {"WAY": 1, "BLOCK": 128}
        assert y.eq(1).all()
        assert run(tuned.kernel, tuned.defines).eq(2).all()


def test_a_trial_that_faults_names_its_values(ops):
    pytest.importorskip("cupy")
    script = """if True:
        import anysm, cupy
        y = cupy.zeros(8, "f4")
        anysm.tune("add.cu", "add", defines={"WAY": [1, 3]}, run=lambda k, _: k(y, 8, threads=8) or y)
    """
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "'add' with WAY=3 faulted" in ran.stderr


def test_under_jit(ops):
    jax = pytest.importorskip("jax")

    @jax.jit
    def work(x):
        like = jax.ShapeDtypeStruct(x.shape, x.dtype)
        squares = anysm.jax_call(ops["square"], like, x + 1, N, threads=N)
        return squares, anysm.jax_call(ops["saxpy"], squares, x, 2, N, threads=N)

    for dtype in ("float32", "int32"):
        x = jax.numpy.arange(N, dtype=dtype)
        squares, sums = work(x)
        assert (squares == (x + 1) ** 2).all() and (sums == (x + 1) ** 2 + 2 * x).all()
