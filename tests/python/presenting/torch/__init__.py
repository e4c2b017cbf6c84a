"""As much of PyTorch as asks about a GPU."""

from . import cuda as cuda


def own_capability():
    return cuda.get_device_capability(0)
