"""What the `anysm` command does, as functions."""

import json
import logging
import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from . import ArgumentError, Error, _defines, _listed, _paths
from ._options import Path

Arch = int | str | Iterable[int | str]


class Result(SimpleNamespace):
    """One module on one GPU, with the fields of the command's JSON. One that it lacks is None."""

    module: str
    arch: str
    verdict: str
    reason: str
    gpu: str | None = None
    driver: str | None = None
    line: int | None = None
    code: str | None = None
    fix: str | None = None
    variant: str | None = None
    kernels: int | None = None
    refused: list[Any] | None = None
    warnings: list[str] | None = None
    needs_anysm: bool | None = None
    presented: str | None = None
    needs_driver_jit: bool | None = None
    confirmed: bool | None = None
    confirmed_by: str | None = None
    cached: bool | None = None
    status: str | None = None
    compiler: str | None = None

    def __getitem__(self, field: str) -> Any:
        return vars(self)[field]


def cmake_prefix() -> str:
    """The folder for CMAKE_PREFIX_PATH. It has bin, include and lib."""
    return os.path.dirname(os.path.abspath(__file__))


def tool_path() -> str:
    name = "anysm.exe" if os.name == "nt" else "anysm"
    return os.path.join(cmake_prefix(), "bin", name)


def check(
    *paths: Path, arch: Arch | None = None, no_toolkit: bool = False, **options: Any
) -> list[Result]:
    """Says how each file would run on each GPU. It needs no GPU, and writes to no cache.

    A path is a module's file, a built library or wheel, a manifest or a recording. Name the GPUs
    with `arch`, such as "61;86", or with `fleet`, a CSV file. What cannot run is a result with the
    verdict "unsupported". The other options are `driver`, and load()'s `defines`, `include_dirs`,
    `options`, `instantiate`, `lowering`, `assume_safe`, `lto` and `settings`.
    """
    answer = _run(["check", *["--no-toolkit"] * no_toolkit], paths, arch, **options)
    if not hasattr(answer, "results"):
        raise _failure(answer)
    return list(answer.results)


def warm(
    *paths: Path, arch: Arch | None = None, strict: bool = False, **options: Any
) -> list[Result]:
    """Fills the cache for these GPUs, and raises Error if anything failed. It needs no GPU.

    With `strict`, what was skipped for lack of a compiler fails too. The rest is as for check().
    """
    answer = _run(["warm", *["--strict"] * strict], paths, arch, **options)
    if not answer.ok:
        raise _failure(answer)
    return list(answer.results)


def _run(
    words: list[Any],
    paths: Iterable[Path],
    arch: Arch | None,
    *,
    fleet: Path | None = None,
    driver: int | str | None = None,
    defines: Any = (),
    include_dirs: Any = (),
    options: Any = (),
    instantiate: Any = (),
    lowering: bool = True,
    assume_safe: bool = False,
    lto: bool = False,
    settings: Mapping[str, object] | None = None,
) -> Any:
    if isinstance(arch, Iterable) and not isinstance(arch, str):
        arch = ";".join(map(str, arch))
    valued: dict[str, list[Any]] = {
        "--arch": [arch],
        "--fleet": [fleet and os.fsdecode(fleet)],
        "--driver": [driver],
        "--define": _defines(defines),
        "--include-dir": list(map(os.fsdecode, _paths(include_dirs))),
        "--option": _listed(options),
        "--kernel": _listed(instantiate),
    }
    words += [
        f"{name}={value}"
        for name, values in valued.items()
        for value in values
        if value is not None
    ]
    flags = {"--no-lowering": not lowering, "--assume-safe": assume_safe, "--lto": lto}
    words += [flag for flag, is_on in flags.items() if is_on]
    logger = logging.getLogger("anysm")
    level = "debug" if logger.isEnabledFor(logging.INFO) else "warning"
    given = {name: str(value) for name, value in (settings or {}).items()}
    ran = subprocess.run(
        [tool_path(), *words, "--json", "--", *_paths(paths)],
        env={"ANYSM_LOG": level, **os.environ, **given},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    parts = re.split(
        r"^anysm: (debug|info|warning|error): ", ran.stderr, flags=re.MULTILINE
    )
    for name, message in zip(parts[1::2], parts[2::2]):
        logger.log(getattr(logging, name.upper()), "%s", message.rstrip())
    if ran.returncode not in (0, 1, 2):
        raise Error(
            f"`anysm {words[0]}` ended with the status {ran.returncode}\n{ran.stderr}"
        )
    return json.loads(ran.stdout, object_hook=lambda fields: Result(**fields))


def _failure(answer: Any) -> Error:
    code, message = answer.error.code, answer.error.message
    _, has_fix, fix = message.rpartition("\n  fix: ")
    return (ArgumentError if code == "invalid_argument" else Error)(
        message, code, fix if has_fix else ""
    )
