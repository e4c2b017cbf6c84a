"""No kernel that anysm accepts for a GPU below sm_70 may split a warp at a meeting."""

import itertools
import json
import os
import re
import subprocess
from pathlib import Path

import kernels
import machine
import pytest

TOOL = os.environ["ANYSM_TOOL"]
NVDISASM = Path(os.environ["ANYSM_NVDISASM"])
FIRST = int(os.environ.get("ANYSM_FIRST_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("ANYSM_SEEDS", "100")))
RUNS = 8

pytestmark = pytest.mark.skipif(
    not NVDISASM.exists(), reason="there is no nvdisasm of CUDA 12"
)


def anysm(*arguments, check=True):
    result = subprocess.run(
        [TOOL, *map(str, arguments)], capture_output=True, text=True, check=False
    )
    assert result.returncode == 0 or not check, result.stderr
    return result.stdout


def probes_of(warp):
    return [values for one, values in warp.meetings if "BFLY" in one.modifiers]


def splits(warp):
    """Whether a probe is passed twice in one round."""
    rounds = [
        {tuple(operands[2:4]) for operands in values.values()}
        for values in probes_of(warp)
    ]
    return sum(map(len, rounds)) > len(set().union(*rounds))


def strays(warp):
    """Whether a rule's own meeting has other lanes than the probe beside it. The assembler may put
    that one first or second."""
    probed = None
    others = []
    for instruction, values in warp.meetings:
        if "BFLY" not in instruction.modifiers:
            others += [set(values)] if set(values) != probed else []
            continue
        probed = set(values)
        if any(lanes != probed for lanes in others):
            return True
        others = []
    return bool(others)


def has_late_lane(warp):
    """Whether a lane comes to a probe after it was missing at one, where sm_70 would have waited."""
    lanes = [set(values) for values in probes_of(warp)]
    return any(not later <= earlier for earlier, later in itertools.pairwise(lanes))


def run_accepted(path, sm, *options):
    """Builds the kernels that are accepted, and gives the warps that ran each."""
    report = json.loads(
        anysm("check", path, "--arch", sm, "--json", *options, check=False)
    )
    refused = {kernel["name"] for kernel in report["results"][0]["refused"]}
    head, *parts = re.split(r"(?m)^(?=(?:\.visible )?\.entry )", path.read_text())
    kept = [
        part for part in parts if re.search(r"\.entry (\w+)", part)[1] not in refused
    ]
    accepted, cubin = path.with_name("accepted.ptx"), path.with_suffix(".cubin")
    accepted.write_text(head + "".join(kept))
    anysm("compile", accepted, "--arch", sm, "-o", cubin, *options)
    warps = {}
    for name, kernel in machine.disassemble(NVDISASM, cubin).items():
        warps[name] = [machine.Warp(kernel, seed) for seed in range(RUNS)]
        for warp in warps[name]:
            assert warp.run(), f"{name} does not end"
    return warps


def kernels_where(test, warps):
    return [name for name, runs in warps.items() if any(map(test, runs))]


def assert_traps_only_for_late_lanes(warps):
    assert (
        kernels_where(lambda warp: warp.has_trapped != has_late_lane(warp), warps) == []
    )
    assert 0 < len(kernels_where(has_late_lane, warps)) < len(warps)


def ptx_of(source, folder):
    path = folder / "kernels.ptx"
    anysm("lower", source, "--arch", 75, "-o", path)
    return path


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYSM_CACHE_DIR", str(tmp_path / "cache"))


def test_random_jumps_meet_and_keep_each_lanes_path(tmp_path):
    path = tmp_path / "kernels.ptx"
    path.write_text(kernels.ptx_module(SEEDS))
    rerouted = run_accepted(path, 61)
    assert len(rerouted) == len(SEEDS)
    assert kernels_where(splits, rerouted) == []
    assert_traps_only_for_late_lanes(rerouted)

    as_written = run_accepted(path, 61, "--assume-safe")
    assert kernels_where(splits, as_written) != []
    for name, runs in rerouted.items():
        assert [warp.stores for warp in runs] == [
            warp.stores for warp in as_written[name]
        ], name


def test_rules_among_random_jumps(tmp_path):
    path = tmp_path / "kernels.ptx"
    path.write_text(kernels.ptx_module(SEEDS, with_rules=True))
    warps = run_accepted(path, 50)
    assert len(warps) == len(SEEDS)
    assert kernels_where(splits, warps) == kernels_where(strays, warps) == []


def test_random_source(tmp_path):
    source = tmp_path / "kernels.cu"
    source.write_text(kernels.cuda_module(SEEDS))
    warps = run_accepted(ptx_of(source, tmp_path), 61)
    assert len(warps) > 0.9 * len(
        SEEDS
    )  # the compiler puts copies of some probes on both arms
    assert kernels_where(splits, warps) == []
    assert_traps_only_for_late_lanes(warps)


def test_searches(tmp_path):
    warps = run_accepted(ptx_of(Path(__file__).with_name("searches.cu"), tmp_path), 61)
    assert len(warps) == 4
    assert kernels_where(splits, warps) == []


def test_assembler_inlines_no_function(tmp_path):
    """Otherwise its `trap` would be a way out of the caller's loop that the analysis does not see."""
    path, cubin = tmp_path / "calls.ptx", tmp_path / "calls.cubin"
    path.write_text("""
.version 8.0
.target sm_70
.func test(.reg .b32 x) { .reg .pred p; setp.eq.u32 p, x, 7; @p trap; ret; }
.entry k() { .reg .b32 x; mov.u32 x, %tid.x; call test, (x); ret; }
""")
    anysm("compile", path, "--arch", 61, "-o", cubin)
    assert "CAL" in [
        one.opcode for one in machine.disassemble(NVDISASM, cubin)["k"].code
    ]
