"""Runs probes: fresh processes that get ready together and are timed one by one."""

import json
import os
import random
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

Figures = dict[str, float]
Series = dict[str, list[Figures]]

# Together these are every cache that a contender has.
CACHES = ("ANYSM_CACHE_DIR", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "CORE_CACHE_DIR")
# Each context takes about half a gigabyte of the GPU's memory.
MAX_WAITING = 8


@dataclass
class Probe:
    series: str
    command: list[str | Path]
    caches: Path | None = None  # None: new, empty ones
    settings: dict[str, str] = field(default_factory=dict)


class Runner:
    def __init__(self, work: Path, toolkit: Path) -> None:
        self.work = work
        self.series: Series = {}
        self.random = random.Random(0)
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("ANYSM_", "CUDA_CACHE_", "CUDA_MODULE_"))
        }
        # Unlike ANYSM_TOOLKITS, this leaves anysm its whole search to do.
        self.environment["CUDA_HOME"] = str(toolkit)
        self.environment["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # as nvidia-smi has them

    def environment_for(self, caches: Path | None) -> dict[str, str]:
        folder = caches or Path(tempfile.mkdtemp(dir=self.work))
        return self.environment | {name: str(folder / name) for name in CACHES}

    def measure(self, probes: list[Probe], runs: int) -> None:
        """Takes the probes in turn, so that a slow spell of the machine hits all.

        Each round has another order, since a probe is slower after a heavy one.
        """
        shuffled = self.random.sample
        queue = [probe for _ in range(runs) for probe in shuffled(probes, len(probes))]
        for first in range(0, len(queue), MAX_WAITING):
            batch = queue[first : first + MAX_WAITING]
            for probe, figures in zip(batch, self.run(batch)):
                self.series.setdefault(probe.series, []).append(figures)

    def run(self, probes: list[Probe], at_once: bool = False) -> list[Figures]:
        with ExitStack() as stack:
            processes = [stack.enter_context(self.start(probe)) for probe in probes]
            for process in processes:
                read_line(process)
            if at_once:
                for process in processes:
                    give_turn(process)
            results = []
            for process in processes:
                if not at_once:
                    give_turn(process)
                results.append(json.loads(read_line(process)))
            for process in processes:
                assert process.stdin
                process.stdin.close()
            return results

    def start(self, probe: Probe) -> subprocess.Popen[str]:
        return subprocess.Popen(
            probe.command,
            env=self.environment_for(probe.caches) | probe.settings,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )


def give_turn(process: subprocess.Popen[str]) -> None:
    print(file=process.stdin, flush=True)


def read_line(process: subprocess.Popen[str]) -> str:
    assert process.stdout
    line: str = process.stdout.readline()
    if not line:
        raise RuntimeError(f"a probe failed: {process.args!r}")
    return line
