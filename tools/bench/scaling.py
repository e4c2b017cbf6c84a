"""Measures how lowering scales on the shapes that large projects have. It needs no GPU."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from workloads import KERNELS

HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"
MMA = (
    "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {{f{0},f{1},f{2},f{3}}},"
    " {{r0,r1,r2,r3}}, {{r4,r5}}, {{f{0},f{1},f{2},f{3}}};\n"
)


def kernel(name: str, body: str) -> str:
    registers = ".reg .b32 r<6>; .reg .f32 f<32>; .reg .b64 d; .reg .pred p;"
    return f".visible .entry {name}() {{ {registers}\n{body}ret; }}\n"


def products(count: int) -> str:
    """Kernels of 64 `mma` each, as a library of instantiations has."""
    body = "".join(MMA.format(*range(at % 8 * 4, at % 8 * 4 + 4)) for at in range(64))
    return "".join(kernel(f"k{at}", body) for at in range(count))


def table(count: int) -> str:
    """Kernels that share a table of functions, as virtual calls do."""
    names = [f"method{at}" for at in range(count)]
    call = "ld.global.u64 d, [methods]; { t: .callprototype ()_ (); call d, (), t; }\n"
    return (
        "".join(f".func {name}() {{ ret; }}\n" for name in names)
        + f".global .u64 methods[{count}] = {{{', '.join(names)}}};\n"
        + "".join(kernel(f"k{at}", call) for at in range(count))
    )


def barriers(count: int) -> str:
    """One kernel that waits on many mbarriers."""
    wait = (
        ".shared .u64 b{0}; mbarrier.init.shared.b64 [b{0}], 32; bar.sync 0;"
        " mbarrier.arrive.shared.b64 d, [b{0}];\n"
        "wait{0}: mbarrier.test_wait.shared.b64 p, [b{0}], d; @!p bra wait{0};\n"
    )
    return kernel("k0", "".join(map(wait.format, range(count))))


class Timer:
    """Runs commands in a folder, and gives the median of their CPU time in seconds."""

    def __init__(self, tool: Path, ptxas: Path, folder: Path) -> None:
        self.tool, self.ptxas, self.folder = tool, ptxas, folder

    def once(self, *command: str | Path) -> float:
        child = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            raise subprocess.CalledProcessError(child.returncode, command)
        return usage.ru_utime + usage.ru_stime

    def lowering(self, code: str, *options: str) -> float:
        (self.folder / "in.ptx").write_text(HEADER + code)
        command = ["lower", "in.ptx", "--arch=61", "-o", "out.ptx", *options]
        return median(self.once(self.tool, *command) for _ in range(15))

    def assembling(self, steps: int, sm: int) -> float:
        """The PTX is compiled for sm_75 either way."""
        lower: list[str | Path] = [self.tool, "lower", "--ptx-isa=8.0", "-o", "out.ptx"]
        self.once(*lower, KERNELS / "unrolled.cu", "--arch=75", f"-DSTEPS={steps}")
        (self.folder / "out.ptx").replace(self.folder / "in.ptx")
        self.once(*lower, "in.ptx", f"--arch={sm}")
        return median(
            self.once(self.ptxas, f"-arch=sm_{sm}", "out.ptx") for _ in range(3)
        )


def row(work: str, seconds: float, against: str, its: float, target: float) -> None:
    ratio = seconds / its
    missed = "" if ratio <= target else ", MISSED"
    print(
        f"| {work} | {seconds * 1e3:.1f} ms | {against} | {its * 1e3:.1f} ms"
        f" | {ratio:.2f}x | {target}x{missed} |"
    )


def measure(timer: Timer) -> None:
    print("| Work | CPU time | Against | Its time | Ratio | Target |")
    print("|---|---|---|---|---|---|")
    among, alone = (timer.lowering(products(n), "--kernel=k0") for n in (200, 1))
    row("Lowering one kernel of 200", among, "that kernel alone", alone, 2)
    for steps in (16, 128):
        lowered, written = (timer.assembling(steps, sm) for sm in (61, 75))
        row(f"ptxas on {8 * steps} lowered `wmma`", lowered, "as written", written, 3)
    shapes: list[tuple[str, Callable[[int], str], int]] = [
        ("kernels with `mma`", products, 200),
        ("kernels with virtual calls", table, 3000),
        ("mbarriers in a kernel", barriers, 3000),
    ]
    for name, make, count in shapes:
        large, small = timer.lowering(make(count)), timer.lowering(make(count // 10))
        row(f"Lowering {count} {name}", large, "a tenth of them", small, 15)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="has bin/anysm")
    parser.add_argument("--ptxas", type=Path, required=True, help="of CUDA 12")
    arguments = parser.parse_args()
    tool = arguments.build.absolute() / "bin/anysm"
    with tempfile.TemporaryDirectory() as folder:
        measure(Timer(tool, arguments.ptxas.absolute(), Path(folder)))


if __name__ == "__main__":
    main()
