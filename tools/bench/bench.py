"""Measures anysm beside its peers. See docs/performance.md."""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import chart
import tables
from measurements import Measurements
from probes import Runner
from results import Results
from workloads import Workloads

WITH_GPU = ("warm", "cold", "headers", "launches", "running", "unchanged", "python")
GROUPS = (*WITH_GPU, "index", "entries", "two_cores", "defines")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, required=True, help="has bin/anysm and bin/anysm_bench")
    add("--output", type=Path, help="the folder for the results (BUILD/bench)")
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    add("--toolkit", type=Path, default=toolkit, help="CUDA 12.9 or later, with nvcc")
    add("--runs", type=int, default=3, help="of slow work; quick work gets more")
    add("--only", nargs="+", choices=GROUPS, default=GROUPS, help="these groups")
    add("--again", action="store_true", help="only redo the tables and the chart")
    arguments = parser.parse_args()
    if not arguments.again and not (arguments.toolkit / "bin/nvcc").exists():
        parser.error(f"{arguments.toolkit} has no bin/nvcc: name a toolkit")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments


def describe_machine() -> dict[str, str]:
    machine = {"cores": str(len(os.sched_getaffinity(0))), "linux": platform.release()}
    if shutil.which("nvidia-smi"):
        query = ["--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]
        lines = subprocess.check_output(["nvidia-smi", *query], text=True).splitlines()
        gpu, capability, driver = lines[0].split(", ")
        machine |= {
            "gpu": gpu,
            "arch": "sm_" + capability.replace(".", ""),
            "driver": driver,
        }
    return machine


def measure(arguments: argparse.Namespace, record: Path) -> None:
    machine = describe_machine()
    with tempfile.TemporaryDirectory(
        prefix="anysm-bench-", ignore_cleanup_errors=True
    ) as folder:
        work, toolkit = Path(folder), arguments.toolkit.absolute()
        runner = Runner(work, toolkit)
        print("building the workloads", file=sys.stderr)
        tool, arch = (
            arguments.build.absolute() / "bin/anysm",
            machine.get("arch", "sm_90"),
        )
        files = Workloads(work, tool, toolkit, arch, runner.environment_for(None))
        measurements = Measurements(runner, files, arguments.runs)
        for group in arguments.only:
            if group in WITH_GPU and "gpu" not in machine:
                print(f"skipping {group}: there is no GPU", file=sys.stderr)
                continue
            print(f"measuring {group}", file=sys.stderr)
            getattr(measurements, group)()
            record.write_text(json.dumps({"machine": machine, "series": runner.series}))
        if not runner.series:
            sys.exit("nothing was measured")


def main() -> None:
    arguments = parse_arguments()
    output = arguments.output or arguments.build / "bench"
    output.mkdir(parents=True, exist_ok=True)
    if not arguments.again:
        measure(arguments, output / "results.json")
    record = json.loads((output / "results.json").read_text())
    results = Results(record["series"])
    results.check()
    text = tables.markdown(results, with_targets=True)
    (output / "tables.md").write_text(tables.markdown(results, with_targets=False))
    if gpu := record["machine"].get("gpu"):
        (output / "performance.svg").write_text(chart.svg(results, gpu))
    print(text, record["machine"], f"The results are in {output}", sep="\n")


if __name__ == "__main__":
    main()
