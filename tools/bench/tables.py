"""The results as Markdown. What was not measured is left out."""

from collections.abc import Iterator

from measurements import INSTANCES, LOWERED_TO, MANY_ENTRIES, RUNNING
from results import Results, Sample, digits, duration

WORKS = {
    "small_ptx": "small kernel, PTX",
    "small": "small kernel, source",
    "cub": "CUB kernel, source",
    "large": "one kernel of the large module",
}
PEERS = {
    "hand": "its cubin by hand",
    "driver": "the driver's JIT",
    "nvrtc": "bare NVRTC",
    "cupy": "CuPy",
    "cuda.core": "cuda.core",
}
# A positive target is how many times faster anysm must be; a negative one, how many
# times as long it may take.
FIRST_LAUNCHES: list[tuple[str, str, str, float | None]] = [
    ("warm", "small_ptx", "hand", None),
    ("warm", "small_ptx", "driver", None),
    ("warm", "small", "hand", None),
    ("warm", "small", "cupy", 10),
    ("warm", "small", "cuda.core", 10),
    ("warm", "cub", "hand", None),
    ("warm", "cub", "cupy", 10),
    ("warm", "cub", "cuda.core", 10),
    ("warm", "large", "driver", 45),
    ("cold", "small_ptx", "driver", -1),
    ("cold", "small", "nvrtc", -1.05),
    ("cold", "small", "cupy", None),
    ("cold", "small", "cuda.core", None),
    ("cold", "cub", "nvrtc", -1.1),
    ("cold", "large", "driver", 150),
]
Comparison = tuple[str, Sample | None, str, Sample | None, float | None]


def comparisons(results: Results) -> Iterator[Comparison]:
    get = results.get
    for state, work, peer, target in FIRST_LAUNCHES:
        label = f"{state.title()}: {WORKS[work]}"
        name = PEERS[peer].replace("JIT", "cache") if state == "warm" else PEERS[peer]
        ours, theirs = get(f"{state}/{work}/anysm"), get(f"{state}/{work}/{peer}")
        yield label, ours, name, theirs, target
    label = "Warm: small kernel, under another `PATH`"
    yield (
        label,
        get("warm/small/moved"),
        "the same `PATH`",
        get("warm/small/anysm"),
        None,
    )
    label = "Cold: each further small PTX module"
    yield (
        label,
        get("cold/traces/anysm"),
        PEERS["driver"],
        get("cold/traces/driver"),
        -1,
    )
    label = "Cold: all kernels of the large module"
    driver = get("cold/large/driver", "all")
    yield label, get("cold/large/all"), PEERS["driver"], driver, 6
    ours, theirs = get("two_cores/anysm"), get("two_cores/ptxas")
    yield "The same by `anysm warm` on 2 cores", ours, "one ptxas", theirs, 1.5

    first, nvrtc = get("cold/instances/anysm"), get("cold/cub/nvrtc")
    label = "Cold: edited CUB kernel, its headers seen before"
    yield label, get("cold/cub/edited"), PEERS["nvrtc"], nvrtc, 4
    ours, theirs = get("defines/anysm"), get("defines/unstored")
    yield "Cold: six values of one define, CUB", ours, "no stored headers", theirs, -1
    label = "Cold: 16 CUB modules, preloaded"
    yield (
        label,
        get("cold/many/anysm"),
        "NVRTC on 16 threads",
        get("cold/many/nvrtc"),
        8,
    )
    yield "Cold: first CUB template", first, PEERS["nvrtc"], nvrtc, -1.05
    runs = results.series.get("cold/instances/anysm", [])
    later = Sample([run[name] for run in runs for name in INSTANCES[1:]])
    yield "Further instantiations of it", later, "the first", first, 5

    for stream, label in (("default", "default stream"), ("own", "own stream")):
        ours, theirs = (get("launches", f"{way} {stream}") for way in ("anysm", "hand"))
        yield f"A launch, {label}", ours, "`cuLaunchKernel`", theirs, -1.05
    many, few = get(f"entries/{MANY_ENTRIES}"), get("entries/10")
    yield f"A hit among {MANY_ENTRIES:,} entries", many, "among 10", few, -1.2

    for label, series, figure, peer, goal in (
        ("cold", "cold/program", "total", "the driver's JIT", 100),
        ("warm", "warm/program", "total", "the driver's cache", 5),
        ("later launches", "warm/program", "later", "the program alone", -1.03),
        (
            "a native program's launches",
            "warm/native",
            "later",
            "the program alone",
            -1.03,
        ),
        ("a native program's start", "start", "total", "the program alone", -1.03),
        ("PyTorch's start", "pytorch", "total", "PyTorch alone", -1.03),
    ):
        ours, theirs = (get(f"{series}/{way}", figure) for way in ("anysm", "driver"))
        yield f"`anysm run`: {label}", ours, peer, theirs, goal

    for way, peer in (("cupy", "CuPy"), ("cuda.core", "cuda.core")):
        ours, theirs = get("warm/python/anysm"), get(f"warm/python/{way}")
        yield "Python, warm: load, first result", ours, peer, theirs, 2
    for way, peer, goal in (
        ("cpp", "anysm's in C++", -1.25),
        ("cupy", "CuPy", 1),
        ("cuda.core", "cuda.core", 1),
        ("triton", "Triton", 1),
        ("torch", "`torch.cuda._compile_kernel`", 1),
    ):
        yield "Python: a launch", get("python", "anysm"), peer, get("python", way), goal


def verdict(ratio: float, target: float | None) -> list[str]:
    faster = ratio < 1 and (target is None or target > 0)
    text = f"{digits(1 / ratio)}x faster" if faster else f"{digits(ratio)}x the time"
    if target is None:
        return [text, ""]
    if target > 0:
        return [text, f"at least {target}x" + missed_unless(1 / ratio >= target)]
    return [text, f"at most {-target}x" + missed_unless(ratio <= -target)]


def missed_unless(met: bool) -> str:
    return "" if met else ": **missed**"


def against_peers(results: Results) -> Iterator[list[str]]:
    yield ["Work", "anysm", "Against", "Its time", "Result", "Target"]
    previous = ""
    for label, ours, peer, theirs, target in comparisons(results):
        if ours is None or theirs is None:
            continue
        lead = ["", ""] if label == previous else [label, str(ours)]
        previous = label
        result, goal = verdict(ours.median / theirs.median, target)
        if peer == PEERS["hand"]:
            goal = "under 1 ms" + missed_unless(ours.median < 1e-3)
        yield [*lead, peer, str(theirs), result, goal]


def run_times(results: Results) -> Iterator[list[str]]:
    ways = {
        "source": "Source",
        "ptx": "PTX for this SM",
        "baseline": "Baseline PTX",
        "lowered": f"Lowered to {LOWERED_TO}",
    }
    yield ["Kernel", "nvcc", *ways.values()]
    for kernel in RUNNING if "running/nvcc" in results.series else ():
        nvcc = results.median("running/nvcc", kernel)
        cells = [f"`{kernel}`"]
        for way in ("nvcc", *ways):
            seconds = results.median(f"running/{way}", kernel)
            registers = results.median(f"running/{way}", f"registers {kernel}")
            time = duration(seconds) if way == "nvcc" else f"{digits(seconds / nvcc)}x"
            cells.append(f"{time}, {registers:.0f} registers")
        yield cells


def indexing(results: Results) -> Iterator[list[str]]:
    yield ["PTX", "Kernels", "Time", "Speed", "Memory of the index", "Target"]
    for series in ("index/large", "index/tenfold"):
        if time := results.get(series):
            size = results.median(series, "bytes") / 1e6
            speed = size / time.median
            yield [
                f"{digits(size)} MB",
                f"{results.median(series, 'kernels'):,.0f}",
                str(time),
                f"{digits(speed)} MB/s",
                f"{digits(results.median(series, 'memory') / 1e6)} MB",
                "at least 300 MB/s" + missed_unless(speed >= 300),
            ]


def stages(results: Results) -> Iterator[list[str]]:
    named = {
        "runtime": "Runtime",
        "module": "Module",
        "cache": "Cache",
        "compile": "NVRTC",
        "assemble": "Search, cut, assemble",
        "load": "Driver's load",
        "launch": "Launch, wait",
    }
    yield ["Milliseconds", *named.values(), "Other"]
    for state in ("warm", "cold"):
        for work, label in WORKS.items():
            if runs := results.series.get(f"{state}/{work}/anysm"):
                columns = [[run[stage] for run in runs] for stage in named]
                columns.append(
                    [run["total"] - sum(map(run.__getitem__, named)) for run in runs]
                )
                times = (Sample(column).median * 1e3 for column in columns)
                yield [
                    f"{state.title()}: {label}",
                    *(digits(t) if t else "" for t in times),
                ]


def markdown(results: Results, with_targets: bool) -> str:
    tables = []
    for table in (against_peers, run_times, indexing, stages):
        heading, *rows = table(results)
        if heading[-1] == "Target" and not with_targets:
            heading, *rows = (row[:-1] for row in (heading, *rows))
        lines = ["| " + " | ".join(row) + " |" for row in (heading, *rows)]
        lines.insert(1, "|---" * len(heading) + "|")
        if rows:
            tables.append("\n".join(lines) + "\n")
    return "\n".join(tables)
