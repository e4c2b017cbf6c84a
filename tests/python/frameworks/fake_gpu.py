"""Gives a PyTorch for the CPU as much of a GPU as it takes to ask about it."""

import ctypes
import os
import sys
import types

if "--install" in sys.argv:
    import anysm

    anysm.install()

import torch

driver = ctypes.CDLL("libcuda.so.1")
context = ctypes.c_void_p()
assert driver.cuInit(0) == 0
assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert driver.cuCtxSetCurrent(context) == 0
SM = int(os.environ["ANYSM_FAKE_DRIVER"].removeprefix("gpu=").split()[0])

torch.version.cuda = "13.0"
torch.cuda._lazy_init = lambda: None
torch.cuda.is_available = lambda: True
torch.cuda.device_count = lambda: 1
torch.cuda.current_device = lambda: 0
torch.cuda.get_arch_list = lambda: ["sm_120"]
torch.cuda._get_device_index = lambda *_, **__: 0
torch.cuda._get_device_properties = lambda _: types.SimpleNamespace(
    name="Fake", major=SM // 10, minor=SM % 10, multi_processor_count=8
)
