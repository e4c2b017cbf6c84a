"""Builds what the benchmark runs, from the sources in kernels/."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

KERNELS = Path(__file__).resolve().parent / "kernels"
BASELINE = "sm_75"  # the oldest that CUDA 13 compiles for
LARGE_PARTS = 8


class Workloads:
    """Files in `folder`. An .anysm file is what anysm_embed() would embed."""

    def __init__(
        self, folder: Path, tool: Path, toolkit: Path, arch: str, env: dict[str, str]
    ) -> None:
        self.folder, self.tool, self.toolkit, self.arch = folder, tool, toolkit, arch
        self.environment = env
        steps = (self.make_small, self.make_cub, self.make_running, self.make_large)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda step: step(), steps))

    def __getitem__(self, name: str) -> Path:
        return self.folder / name

    def call(self, *command: str | Path) -> None:
        subprocess.run(
            command,
            check=True,
            env=self.environment,
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
        )

    def nvcc(self, source: str, arch: str, output: str, *options: str) -> None:
        kind = "-" + output.rpartition(".")[2]
        nvcc = self.toolkit / "bin/nvcc"
        self.call(nvcc, kind, f"-arch={arch}", KERNELS / source, "-o", output, *options)

    def embed(self, source: str | Path, package: str) -> None:
        self.call(self.tool, "embed", source, "-o", package)

    def compile(self, source: str | Path, cubin: str, *options: str) -> None:
        """The very cubin that anysm loads, to be loaded by hand."""
        self.call(
            self.tool, "compile", source, "--arch", self.arch, "-o", cubin, *options
        )

    def make_small(self) -> None:
        self.compile(KERNELS / "small.cu", "small.cubin")
        self.nvcc("small.cu", BASELINE, "small.ptx")
        self.compile("small.ptx", "small_ptx.cubin")
        self.embed("small.ptx", "small_ptx.anysm")
        self.embed(KERNELS / "small.cu", "small.anysm")

    def make_cub(self) -> None:
        self.compile(KERNELS / "cub.cu", "cub.cubin")
        self.embed(KERNELS / "cub.cu", "cub.anysm")

    def make_running(self) -> None:
        self.nvcc("running.cu", self.arch, "running.cubin")
        self.nvcc("running.cu", self.arch, "running.ptx")
        self.nvcc("running.cu", BASELINE, "running_baseline.ptx")

    def make_program(self, name: str, code: str) -> Path:
        """`code` is "sm" for machine code alone, or "compute" for PTX alone."""
        number = self.arch.removeprefix("sm_")
        only = f"arch=compute_{number},code={code}_{number}"
        nvcc, source = self.toolkit / "bin/nvcc", KERNELS / "program.cu"
        self.call(nvcc, "-gencode", only, source, "-o", name)
        return self[name]

    def make_part(self, part: int) -> str:
        self.nvcc("families.cu", BASELINE, f"part{part}.ptx", f"-DPART={part}")
        return self[f"part{part}.ptx"].read_text()

    def make_large(self) -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            parts = list(pool.map(self.make_part, range(LARGE_PARTS)))
        header_end = ".address_size 64\n"
        header = parts[0].partition(header_end)[0] + header_end
        body = "".join(part.partition(header_end)[2] for part in parts)
        self.names = re.findall(r"\.entry (\w+)", body)
        self["large.ptx"].write_text(header + body)
        self["large.names"].write_text("\n".join(self.names))
        self.embed("large.ptx", "large.anysm")
        copies = (body.replace("5bench", f"5copy{n}") for n in range(10))
        self["tenfold.ptx"].write_text(header + "".join(copies))
        # The kernel of median size stands for all.
        sizes = dict(zip(self.names, map(len, body.split(".entry ")[1:])))
        self.chosen = sorted(sizes, key=sizes.__getitem__)[len(sizes) // 2]
        self.compile("large.ptx", "large.cubin", "--kernel", self.chosen)
