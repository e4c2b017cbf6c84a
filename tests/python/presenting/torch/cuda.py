import ctypes
import types

_library = ctypes.CDLL("libtorch_cuda.so")


def get_device_properties(device=0):
    major, minor = divmod(_library.torch_sm(device), 10)
    return types.SimpleNamespace(
        name="Fake", major=major, minor=minor, shared_memory_per_block_optin=227 << 10
    )


def get_device_capability(device=0):
    properties = get_device_properties(device)
    return properties.major, properties.minor
