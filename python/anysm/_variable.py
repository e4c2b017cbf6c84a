"""A module's variables."""

from typing import Any

from . import _bad_argument, _native


class Variable:
    """A variable on one GPU. Frameworks see it as an array of bytes: cupy.asarray(variable).

    After Module.reload() has switched the code, `address` is still that of the old variable.
    """

    def __init__(self, module: _native.Module, name: str, device: int | None) -> None:
        self._module, self.name = module, name
        self.address, self.size, self.device, _ = module.variable(name, device)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """Waits for the GPU, since a kernel on any stream may still be writing it."""
        _native.wait_for(None, self.device)
        return {
            "shape": (self.size,),
            "typestr": "|u1",
            "data": (self.address, False),
            "version": 3,
        }

    def read(self) -> bytes:
        """Waits for the GPU, and copies it to the host."""
        return self._module.variable(self.name, self.device, True)[3]

    def write(self, value: Any, offset: int = 0) -> None:
        """Waits for the GPU, and copies bytes, a NumPy array or a ctypes value to it.

        `offset` is in bytes. The rest of the variable stays as it is.
        """
        given = memoryview(value).tobytes()
        size = self._module.variable(
            self.name, self.device, given if offset >= 0 else b"", max(offset, 0)
        )[1]
        if not 0 <= offset <= size - len(given):
            raise _bad_argument(
                f"'{self.name}' has {size} bytes, so {len(given)} do not fit at {offset}",
                "give it the variable's type, and an offset inside it",
            )
