"""Lets Triton and Inductor compile for an SM that suits them, and load kernels that must spill.

The hooks then build each cubin that does not fit from the PTX in its line information.
"""

from __future__ import annotations

import functools
import glob
import importlib.util
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import _anysm_hooks

ASKERS = (
    "triton.",
    "torch._inductor.",
    "torch._dynamo.device_interface.",
    "torch.utils._triton.",
)
NEWEST_PORTABLE_SM = (
    89  # for later ones Triton writes code that only their own family runs
)


def compiles_with_triton(module: str, path: str) -> bool:
    # Before 3.4, Triton loads its back ends under other names.
    return (module + ".").startswith(ASKERS) or "/triton/backends/" in path


def sms_known_to(triton: Path) -> set[int]:
    chosen = os.environ.get("TRITON_PTXAS_PATH")
    own = glob.glob(glob.escape(str(triton)) + "/backends/nvidia/bin/ptxas*")
    texts = (
        subprocess.run([ptxas, "--help"], capture_output=True, text=True).stdout
        for ptxas in ([chosen] if chosen else []) + own
        if os.access(ptxas, os.X_OK)
    )
    return {int(sm) for text in texts for sm in re.findall(r"'sm_(\d+)'", text)}


def usable_sm(real_sm: int) -> int:
    """What the installed Triton can compile for in place of the GPU; 0 to leave it alone."""
    spec = importlib.util.find_spec("triton")
    if spec is None or spec.origin is None:
        return 0
    folder = Path(spec.origin).parent
    driver = folder / "backends/driver.py"
    if (
        not driver.exists()
        or b"torch.cuda.get_device_capability" not in driver.read_bytes()
    ):
        _anysm_hooks.warn_of_unexpected(
            "triton", "it does not ask PyTorch about the GPU", "it sees the true SM"
        )
        return 0
    known = sms_known_to(folder) if real_sm >= 100 else set()
    family = [sm for sm in known if sm // 10 == real_sm // 10 and sm <= real_sm]
    return max(family, default=NEWEST_PORTABLE_SM) if known else real_sm


@functools.lru_cache(maxsize=None)
def world_on(real_sm: int) -> _anysm_hooks.World:
    return _anysm_hooks.triton_world(real_sm, usable_sm(real_sm))


def shared_limit(device: Any = None) -> int:
    """For a block; 0 if it is not known."""
    if "torch.cuda" not in sys.modules:
        return 0
    return world_on(_anysm_hooks.real_sm(device)).shared_per_block


def shared_bytes_of(kernel: Any) -> int:
    """Of a kernel of Triton's, or of Inductor's static launcher."""
    return int(getattr(getattr(kernel, "metadata", kernel), "shared", 0))


def has_other_choice(limit: int) -> bool:
    """Whether an autotuner is at work that can take another tile, which would be faster."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        place = frame.f_globals.get("__name__"), frame.f_code.co_name
        if place == ("triton.runtime.autotuner", "_bench"):
            return True
        if place[0] == "torch._inductor.autotune_process":
            return True
        if place == ("torch._inductor.runtime.triton_heuristics", "_make_launchers"):
            results = getattr(frame.f_locals.get("self"), "compile_results", ())
            if any(shared_bytes_of(result.kernel) <= limit for result in results):
                return True
        frame = frame.f_back
    return False


def letting_spill(
    load: Callable[..., Any], field: str, without_shared: Callable[[Any], Any]
) -> Callable[..., Any]:
    """Wraps a method that loads a kernel, and would refuse one with too much shared memory.

    For that time the kernel's `field` says that it needs none. The launch says the truth.
    """

    @functools.wraps(load)
    def load_kernel(kernel: Any, *arguments: Any, **named: Any) -> Any:
        needed = shared_bytes_of(kernel)
        if needed < 48 << 10 or getattr(kernel, "function", None) is not None:
            return load(kernel, *arguments, **named)
        limit = shared_limit()
        if limit == 0 or needed <= limit:
            return load(kernel, *arguments, **named)
        if has_other_choice(limit):
            errors = sys.modules["triton.runtime.errors"]
            raise errors.OutOfResources(needed, limit, "shared memory")
        kept = getattr(kernel, field)
        setattr(kernel, field, without_shared(kept))
        try:
            return load(kernel, *arguments, **named)
        finally:
            setattr(kernel, field, kept)

    return load_kernel


def show_shared_limit(driver: Any) -> None:
    """Under ANYSM_MAX_ARCH, code that chooses its tile by asking Triton gets the older GPU's."""
    start = driver.__init__

    @functools.wraps(start)
    def __init__(self: Any) -> None:
        start(self)
        ask = self.utils.get_device_properties

        def get_device_properties(device: int) -> dict[str, int]:
            real = ask(device)
            return {
                **real,
                "max_shared_mem": shared_limit(device) or real["max_shared_mem"],
            }

        self.utils.get_device_properties = get_device_properties

    driver.__init__ = __init__


def wrap_triton(triton: ModuleType) -> None:
    os.environ.pop("TRITON_DISABLE_LINE_INFO", None)  # the PTX would be lost with it
    try:
        kernel = sys.modules["triton.compiler.compiler"].CompiledKernel
        driver = sys.modules["triton.backends"].backends["nvidia"].driver
        load = kernel._init_handles
    except (KeyError, AttributeError) as lack:
        _anysm_hooks.warn_of_unexpected(
            triton.__name__,
            f"it lacks {lack}",
            "it refuses kernels with too much shared memory",
        )
        return
    kernel._init_handles = letting_spill(
        load, "metadata", lambda old: old._replace(shared=0)
    )
    show_shared_limit(driver)


def wrap_launcher(module: ModuleType) -> None:
    kernels = [
        value
        for value in vars(module).values()
        if isinstance(value, type) and "load_kernel" in vars(value)
    ]
    for kernel in kernels:
        load = vars(kernel)["load_kernel"]
        setattr(kernel, "load_kernel", letting_spill(load, "shared", lambda _: 0))
    if not kernels:
        _anysm_hooks.warn_of_unexpected(
            "torch",
            "Inductor's static launcher has no load_kernel",
            "it refuses kernels with too much shared memory",
        )


def reach_workers(inductor: ModuleType) -> None:
    """Inductor starts its workers with sys.path as their PYTHONPATH."""
    sys.path.insert(0, _anysm_hooks.FOLDER)
    auditors = os.environ.get("LD_AUDIT", "")
    if "libanysm_audit" not in auditors and "anysm/audit-" not in auditors:
        os.environ["ANYSM_INSTALL_HOOKS"] = "1"
