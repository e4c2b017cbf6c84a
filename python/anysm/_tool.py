"""What the `anysm` command does, as functions."""

import contextlib
import json
import logging
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from . import (
    ArgumentError,
    Error,
    _bad_argument,
    _defines,
    _encoded,
    _listed,
    _paths,
    _settings,
)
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
    rules: list[str] | None = None
    warnings: list[str] | None = None
    needs_anysm: bool | None = None
    presented: str | None = None
    needs_driver_jit: bool | None = None
    confirmed: bool | None = None
    confirmed_by: str | None = None
    cached: bool | None = None
    version: str | None = None
    files: list[Any] | None = None
    blocked_by: list[str] | None = None
    optional: bool | None = None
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
    *paths: Path,
    arch: Arch | None = None,
    no_toolkit: bool = False,
    **options: Any,
) -> list[Result]:
    """Says how each file would run on each GPU. It needs no GPU, and writes to no cache.

    A path is a module's file, a built library or wheel, a manifest or a folder. With `env`, an
    interpreter such as sys.executable, there is a result for each installed distribution instead.
    Name the GPUs with `arch`, such as "61;86", or with `fleet`, a CSV file; the default is this
    machine's. What cannot run is a result with the verdict "unsupported". The other options are
    `driver`, and all of load()'s. With `variants`, the paths are one module, as for load().
    """
    answer = _run(["check", *["--no-toolkit"] * bool(no_toolkit)], paths, arch, options)
    if not hasattr(answer, "results"):
        raise _failure(answer)
    return list(answer.results)


def warm(
    *paths: Path, arch: Arch | None = None, strict: bool = False, **options: Any
) -> list[Result]:
    """Fills the cache for these GPUs, and raises Error if anything failed. It needs no GPU.

    With `strict`, what was skipped for lack of a compiler fails too. The rest is as for check().
    """
    answer = _run(["warm", *["--strict"] * bool(strict)], paths, arch, options)
    if not answer.ok:
        raise _failure(answer)
    return list(answer.results)


def embed(
    *paths: Path,
    output: Path,
    name: str | None = None,
    variants: Iterable[Mapping[str, Any]] = (),
    cubins: Iterable[int | str] = (),
    tuning: Path | None = None,
    source: bool = True,
    **options: Any,
) -> None:
    """Packs a module into a file that load() reads, and that runs with a driver alone.

    `cubins` are SMs to build machine code for, and `tuning` is a file that tune() wrote. With
    source=False only compiled code is shipped. The other options are load()'s, but for `headers`.
    """
    if options.get("headers"):
        raise _bad_argument(
            "embed() takes no `headers`",
            "write them to files, and give include_dirs",
            "invalid_argument",
        )
    words = [
        "embed",
        f"--output={os.fsdecode(output)}",
        *["--no-source"] * (not source),
    ]
    words += [f"--name={name}"] * bool(name) + [f"--cubin={sm}" for sm in cubins]
    words += [f"--tuning={path}" for path in _names([tuning] if tuning else [])]
    for at, variant in enumerate(variants):
        start = f"--variant={variant.get('name') or at + 1}:{variant.get('sms', '')}:"
        words += [start + path for path in _names(variant["files"])]
    answer = _run(words, paths, None, options)
    if not answer.ok:
        raise _failure(answer)


def _run(
    words: list[str], paths: Iterable[Path], arch: Arch | None, options: dict[str, Any]
) -> Any:
    settings = options.pop("settings", None)
    try:
        with contextlib.ExitStack() as files:
            return _ask(words + _arguments(files, paths, arch, **options), settings)
    except Error:
        raise
    except (TypeError, ValueError, AttributeError) as error:
        fix = f"see help(anysm.{words[0]})"
        cause = str(error).replace("_arguments()", f"{words[0]}()")
        raise _bad_argument(
            f"an argument is wrong: {cause}", fix, "invalid_argument"
        ) from error
    except OSError as error:
        raise Error(f"cannot run `anysm {words[0]}`: {error}", "io") from error


def _arguments(
    files: contextlib.ExitStack,
    paths: Iterable[Path],
    arch: Arch | None,
    *,
    env: Path | None = None,
    fleet: Path | None = None,
    driver: int | str | None = None,
    defines: Any = (),
    include_dirs: Any = (),
    headers: Mapping[str, str] | None = None,
    options: Any = (),
    instantiate: Any = (),
    variants: Iterable[Any] = (),
    lowering: bool = True,
    assume_safe: bool = False,
    lto: bool = False,
    specialize_later: bool = False,  # it changes when a module is built, and not what
) -> list[str]:
    if isinstance(arch, Iterable) and not isinstance(arch, str):
        arch = ";".join(map(str, arch))
    valued: dict[str, list[Any]] = {
        "--arch": [arch],
        "--env": [env and os.fsdecode(env)],
        "--fleet": [fleet and os.fsdecode(fleet)],
        "--driver": [driver],
    }
    inputs = _names(paths)
    flags = {
        "lowering": bool(lowering),
        "assume_safe": bool(assume_safe),
        "lto": bool(lto),
    }
    switches = []
    if (variants := list(variants)) or headers:  # which only a manifest can hold
        module = {
            "options": [f"-D{define}" for define in _defines(defines)]
            + [f"--include-path={folder}" for folder in _names(include_dirs)]
            + _listed(options),
            "headers": {
                name: _encoded(text).decode() for name, text in (headers or {}).items()
            },
            "instantiate": _listed(instantiate),
            "variants": [_variant_json(**variant) for variant in variants],
            **flags,
        }
        modules = [
            {**module, "files": _names(own)}
            for own in ([inputs] if variants else inputs)
        ]
        inputs = [
            os.path.join(
                files.enter_context(tempfile.TemporaryDirectory()), "options.json"
            )
        ]
        with open(inputs[0], "w", encoding="utf-8") as manifest:
            json.dump(
                {"version": 1, "folder": os.getcwd(), "modules": modules}, manifest
            )
    else:
        valued["--define"] = _defines(defines)
        valued["--include-dir"] = _names(include_dirs)
        valued["--option"] = _listed(options)
        valued["--kernel"] = _listed(instantiate)
        flags["lowering"] = not lowering
        names = ("--no-lowering", "--assume-safe", "--lto")
        switches = [name for name, is_on in zip(names, flags.values()) if is_on]
    words = [
        f"{name}={value}"
        for name, values in valued.items()
        for value in values
        if value is not None
    ]
    return [*words, *switches, "--json", *["--"] * bool(inputs), *inputs]


def _names(paths: Any) -> list[str]:
    return list(map(os.fsdecode, _paths(paths)))


def _variant_json(files: Any, name: str = "", sms: str = "") -> dict[str, Any]:
    fields = {"files": _names(files), "name": name, "sms": str(sms)}
    return {key: value for key, value in fields.items() if value}


def _ask(words: list[str], settings: Mapping[str, object] | None) -> Any:
    logger = logging.getLogger("anysm")
    level = "debug" if logger.isEnabledFor(logging.INFO) else "warning"
    given = {name: value for name, value in _settings(settings).items() if value}
    ran = subprocess.run(
        [tool_path(), *words],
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
