"""The benchmark's groups of measurements. Each adds series to the runner."""

import importlib.util
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from probes import Probe, Runner
from workloads import KERNELS, Workloads

RUNNING = ("floats", "calls", "warp_sums", "bfloats")
INSTANCES = tuple(f"sums_of<{items}>" for items in range(1, 6))
LOWERED_TO = "sm_61"
MANY_ENTRIES = 100_000


def installed_peers() -> list[str]:
    def has(name: str) -> bool:
        return importlib.util.find_spec(name) is not None

    if not has("cupy"):  # which also holds the data for cuda.core
        return []
    return ["cupy", "cuda.core"] if has("cuda") and has("cuda.core") else ["cupy"]


class Measurements:
    """What takes seconds is run `few` times, and what is quicker more often."""

    def __init__(self, runner: Runner, files: Workloads, few: int) -> None:
        self.runner, self.files, self.few = runner, files, few
        self.runs = 3 * few
        self.program = files.tool.with_name("anysm_bench")
        self.filled = runner.work / "filled"
        folders = (files.toolkit / "include", files.toolkit / "include/cccl")
        self.includes = [str(folder) for folder in folders if folder.is_dir()]

    def probe(self, series: str, *arguments: str | Path) -> Probe:
        return Probe(series, [self.program, *arguments])

    def anysm(self, work: str, kernel: str) -> Probe:
        package = self.files[f"{work}.anysm"]
        return self.probe(f"{work}/anysm", "first-by-anysm", package, kernel)

    def by_hand(self, work: str, kernel: str) -> Probe:
        cubin = self.files[f"{work}.cubin"]
        return self.probe(f"{work}/hand", "first-by-hand", cubin, kernel)

    def driver(self, work: str, ptx: str, *arguments: str | Path) -> Probe:
        image = self.files[ptx]
        return self.probe(f"{work}/driver", "first-by-driver", image, *arguments)

    def nvrtc(self, work: str, kernel: str, kind: str = "first") -> Probe:
        library = self.files.toolkit / "lib64/libnvrtc.so"
        options = [f"-arch={self.files.arch}", "--no-cache"]
        options += [f"-I{folder}" for folder in self.includes]
        source = KERNELS / f"{work}.cu"
        return self.probe(
            f"{work}/nvrtc", f"{kind}-by-nvrtc", library, source, kernel, *options
        )

    def peers(self, work: str, kernel: str) -> list[Probe]:
        script = Path(__file__).with_name("peers.py")
        arguments = [str(KERNELS / f"{work}.cu"), kernel, *self.includes]
        return [
            Probe(f"{work}/{peer}", [sys.executable, script, peer, *arguments])
            for peer in installed_peers()
        ]

    def measure(self, state: str, probes: list[Probe], runs: int) -> None:
        named = [replace(probe, series=f"{state}/{probe.series}") for probe in probes]
        self.runner.measure(named, runs)

    def warm(self) -> None:
        files = self.files
        quick = [
            self.by_hand("small", "scale"),
            self.anysm("small", "scale"),
            self.by_hand("small_ptx", "scale"),
            self.anysm("small_ptx", "scale"),
            self.driver("small_ptx", "small.ptx", "scale"),
            self.by_hand("cub", "sums"),
            self.anysm("cub", "sums"),
            self.by_hand("large", files.chosen),
            self.anysm("large", files.chosen),
            self.driver("large", "large.ptx", files.chosen),
        ]
        peers = self.peers("small", "scale") + self.peers("cub", "sums")
        for probe in quick + peers:
            probe.caches = self.filled
        self.runner.run(quick + peers, at_once=True)
        path = {"PATH": f"{self.runner.work}:{os.environ['PATH']}"}
        moved = replace(quick[1], series="small/moved", settings=path)
        self.runner.run([moved])
        # With 45 samples, the ratio of two such medians is uncertain by a tenth.
        self.measure("warm", [*quick, moved], 45 * self.few)
        self.measure("warm", peers, self.few)

    def cold(self) -> None:
        files = self.files
        names = files["large.names"]
        quick = [
            self.anysm("small", "scale"),
            self.nvrtc("small", "scale"),
            self.anysm("small_ptx", "scale"),
            self.driver("small_ptx", "small.ptx", "scale"),
            self.anysm("large", files.chosen),
            *(
                self.probe(
                    f"traces/{way}", f"traces-by-{way}", files["small.ptx"], "scale"
                )
                for way in ("anysm", "driver")
            ),
        ]
        everything = (files["large.anysm"], files.chosen, names)
        slow = [
            self.probe("large/all", "all-by-anysm", *everything),
            self.driver("large", "large.ptx", files.chosen, names),
            *self.peers("small", "scale"),
        ]
        self.runner.run(quick, at_once=True)  # brings the compilers' files into memory
        self.measure("cold", quick, 5 * self.few)
        self.measure("cold", slow, self.few)

    def headers(self) -> None:
        source, package = KERNELS / "cub.cu", self.files["cub.anysm"]
        cold = [
            self.anysm("cub", "sums"),
            self.nvrtc("cub", "sums"),
            self.probe("instances/anysm", "first-by-anysm", package, *INSTANCES),
        ]
        edited = self.files["edited.cu"]
        probe = self.probe("cub/edited", "first-by-anysm", edited, "sums")
        probe.caches = self.filled
        # These rows differ by a few percent, and on a busy host their samples by a third.
        for edit in range(7 * self.few + 1):
            edited.write_text(
                f"{source.read_text()}__global__ void edit{edit}() {{}}\n"
            )
            if edit == 0:
                self.runner.run([probe, *cold], at_once=True)
            else:
                self.measure("cold", [probe, *cold], 1)
        many = [
            self.probe("many/anysm", "many-by-anysm", source, "sums"),
            replace(self.nvrtc("cub", "sums", "many"), series="many/nvrtc"),
        ]
        self.measure("cold", many[:1], self.few)
        self.measure("cold", many[1:], (self.few + 2) // 3)

    def launches(self) -> None:
        probe = self.probe("launches", "launches", self.files["small.ptx"], "scale")
        self.runner.measure([probe], self.few)

    def running(self) -> None:
        def through_anysm(series: str, path: Path) -> Probe:
            probe = self.probe(series, "running-by-anysm", path, *RUNNING)
            return replace(probe, caches=self.filled)

        files = self.files
        lowering = {"ANYSM_MAX_ARCH": LOWERED_TO, "ANYSM_LOG": "error"}
        probes = [
            self.probe("nvcc", "running-by-hand", files["running.cubin"], *RUNNING),
            through_anysm("source", KERNELS / "running.cu"),
            through_anysm("ptx", files["running.ptx"]),
            through_anysm("baseline", files["running_baseline.ptx"]),
            replace(through_anysm("lowered", files["running.ptx"]), settings=lowering),
        ]
        self.measure("running", probes, self.few)

    def unchanged(self) -> None:
        ways: dict[str, list[str | Path]] = {
            "anysm": [self.files.tool, "run"],
            "driver": [],
        }
        program = self.files.make_program("program", "compute")
        native = self.files.make_program("native", "sm")
        probes = [
            Probe(f"program/{way}", [*start, program]) for way, start in ways.items()
        ]
        warm = [replace(probe, caches=self.filled) for probe in probes]
        self.runner.run(warm, at_once=True)
        self.measure("warm", warm, 5 * self.few)
        self.measure("cold", probes[:1], self.runs)
        self.measure("cold", probes[1:], (self.few + 1) // 2)
        probes = [
            Probe(f"native/{way}", [*start, native]) for way, start in ways.items()
        ]
        self.measure("warm", probes, 5 * self.few)
        for _ in range(7 * self.few):
            for way in self.runner.random.sample(list(ways), len(ways)):
                self.time_command(f"start/{way}", [*ways[way], native])
        if importlib.util.find_spec("torch") is None:
            return
        script = "import torch; x = torch.ones(8, 8).cuda(); (x @ x).sum().item()"
        for _ in range(2 * self.few):
            for way in self.runner.random.sample(list(ways), len(ways)):
                command = [*ways[way], sys.executable, "-c", script]
                self.time_command(f"pytorch/{way}", command)

    def python(self) -> None:
        needed = ("anysm", "torch", "triton")
        if len(installed_peers()) < 2 or not all(map(importlib.util.find_spec, needed)):
            print(
                "skipping it: it needs the package anysm and its peers", file=sys.stderr
            )
            return
        script: list[str | Path] = [
            sys.executable,
            Path(__file__).with_name("from_python.py"),
        ]
        first = [
            Probe(f"python/{way}", [*script, "first", way], self.filled)
            for way in ("anysm", "cupy", "cuda.core")
        ]
        library = self.files.tool.parent.parent / "lib/libanysm_bench_launches.so"
        self.runner.run(first, at_once=True)
        self.measure("warm", first, self.few + 2)
        self.runner.measure([Probe("python", [*script, "launches", library])], self.few)

    def time_command(self, series: str, command: list[str | Path]) -> None:
        start = time.perf_counter()
        subprocess.run(
            command,
            env=self.runner.environment_for(None),
            cwd=self.files.folder,
            stdin=subprocess.DEVNULL,
            check=True,
            capture_output=True,
        )
        figures = {"total": time.perf_counter() - start}
        self.runner.series.setdefault(series, []).append(figures)

    def index(self) -> None:
        probes = [
            self.probe(size, "index-ptx", self.files[f"{size}.ptx"])
            for size in ("large", "tenfold")
        ]
        self.measure("index", probes, self.runs)

    def defines(self) -> None:
        """A cache of under 1 GiB gets no precompiled headers."""
        command: list[str | Path] = [self.files.tool, "compile", KERNELS / "cub.cu"]
        command += ["--arch", self.files.arch, "-o", self.files["swept.cubin"]]
        for _ in range(self.few):
            for way, size in (("anysm", "4G"), ("unstored", "500M")):
                settings = self.runner.environment_for(None) | {
                    "ANYSM_CACHE_MAX_SIZE": size
                }
                start = time.perf_counter()
                for value in range(6):
                    subprocess.run(
                        [*command, f"-DSWEPT={value}"],
                        env=settings,
                        check=True,
                        capture_output=True,
                    )
                figures = {"total": time.perf_counter() - start}
                self.runner.series.setdefault(f"defines/{way}", []).append(figures)
                written = list(
                    Path(settings["ANYSM_CACHE_DIR"]).glob("anysm-headers/*")
                )
                assert len(written) <= (2 if way == "anysm" else 0), written

    def entries(self) -> None:
        folders = {n: self.runner.work / f"entries{n}" for n in (10, MANY_ENTRIES)}
        cubin = self.files["small.cubin"]
        for count, folder in folders.items():
            self.runner.run([self.probe("", "fill-cache", folder, str(count), cubin)])
        os.sync()
        runs = 5 * self.runs
        for run in range(runs):
            probes = [
                self.probe(str(count), "hit-cache", folder, str(run * count // runs))
                for count, folder in folders.items()
            ]
            self.measure("entries", probes, 1)

    def two_cores(self) -> None:
        files = self.files
        module = files["large.ptx"]
        commands: dict[str, list[str | Path]] = {
            "anysm": [files.tool, "warm", module, "--arch", files.arch, "-j2"],
            "ptxas": [files.toolkit / "bin/ptxas", f"-arch={files.arch}", module],
        }
        for _ in range((self.few + 1) // 2):
            for name, command in commands.items():
                pinned = ["taskset", "-c", separate_cores(2), *command]
                self.time_command(f"two_cores/{name}", pinned)


def separate_cores(count: int) -> str:
    """Processors that are not threads of one core, as far as there are any."""
    processors = sorted(os.sched_getaffinity(0))
    by_core: dict[str, int] = {}
    for number in processors:
        path = Path(f"/sys/devices/system/cpu/cpu{number}/topology/core_cpus_list")
        by_core.setdefault(path.read_text() if path.exists() else str(number), number)
    chosen = list(by_core.values()) if len(by_core) >= count else processors
    return ",".join(map(str, chosen[:count]))
