"""Picks one of its libraries by the GPU before it loads any, as tiny-cuda-nn does.

They are in another package of its distribution, gated_libraries, as gate_SM.so.
"""

import ctypes
import pathlib

import torch

major, minor = torch.cuda.get_device_capability(0)
sm = major * 10 + minor
folder = pathlib.Path(__file__).parents[1] / "gated_libraries"
built_for = [int(path.stem[len("gate_") :]) for path in folder.glob("gate_*.so")]
usable = [number for number in built_for if number <= sm]
if not usable:
    raise ImportError(f"no library for compute capability {sm}")
run = ctypes.CDLL(str(folder / f"gate_{max(usable)}.so")).run_gate
