"""Has Triton compile for the GPU that it sees, and loads and launches the cubin as it would."""

import ctypes
import os
import subprocess
import sys
import types

from fake_gpu import driver, torch

import triton
import triton.language as tl
from torch._inductor.codecache import CacheBase
from torch.utils._triton import has_triton


@triton.jit
def product(a, b, c, N: tl.constexpr):
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at)))


def load_binary(name, cubin, shared, device):
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    assert driver.cuModuleLoadData(ctypes.byref(module), cubin) == 0
    found = driver.cuModuleGetFunction(ctypes.byref(function), module, name.encode())
    assert found == 0
    return (module, function, 0, 0, 1024)[: 4 if triton.__version__ < "3.4" else 5]


def launch(kernel):
    kernel._init_handles()
    zero = ctypes.c_void_p()
    arguments = (ctypes.c_void_p * 5)(*[ctypes.addressof(zero)] * 5)
    shape = (1, 1, 1, 256, 1, 1, kernel.metadata.shared)
    return driver.cuLaunchKernel(kernel.function, *shape, None, arguments, None)


# Triton's own driver, without the part that it would build against the real libcuda.
active = object.__new__(triton.backends.backends["nvidia"].driver)
active.get_device_capability = torch.cuda.get_device_capability
active.get_current_device = lambda: 0
active.launcher_cls = lambda *_: None
active.utils = types.SimpleNamespace(
    load_binary=load_binary,
    get_device_properties=lambda _: {"max_shared_mem": 48 << 10},
)
triton.runtime.driver.set_active(active)

target = active.get_current_target()
print(f"triton={target.arch} has_triton={has_triton()}")
print("script=%d%d" % torch.cuda.get_device_capability())
print("name=" + CacheBase.get_system()["device"]["name"] + ".")
if "--launch" in sys.argv:
    types_ = {"a": "*fp16", "b": "*fp16", "c": "*fp32", "N": "constexpr"}
    small, large = (
        triton.compile(
            triton.compiler.ASTSource(product, types_, {"N": size}),
            target,
            {"num_warps": 8},
        )
        for size in (16, 128)
    )
    print(f"mma={'mma.sync' in small.asm['ptx']} small={launch(small)}")
    tuner = object.__new__(triton.runtime.autotuner.Autotuner)
    tuner.__dict__.update(
        nargs={}, pre_hook=lambda *_: None, post_hook=lambda *_, **__: None
    )
    tuner.fn = types.SimpleNamespace(run=lambda *_, **__: launch(large))
    tuner.do_bench = lambda call, **_: [call()]
    print(f"tuned={tuner._bench(config=triton.Config({}))[0]} large={launch(large)}")
if "--worker" in sys.argv:
    ask = "import ctypes; ctypes.CDLL('libcuda.so.1').anysm_hooks_triton_world; print('worker=1')"
    environment = os.environ | {"PYTHONPATH": ":".join(sys.path)}
    subprocess.run([sys.executable, "-c", ask], env=environment, check=True)
