"""One run's raw figures, and their medians."""

from dataclasses import dataclass
from statistics import median

from probes import Series


@dataclass
class Sample:
    values: list[float]

    @property
    def median(self) -> float:
        return median(self.values)

    def __str__(self) -> str:
        """Seconds, as "0.23 ms (0.21-0.26)": the median, and the middle half."""
        ordered = sorted(self.values)
        quarter = len(ordered) // 4
        unit, scale = unit_for(self.median)
        low, high = ordered[quarter] * scale, ordered[-1 - quarter] * scale
        return f"{digits(self.median * scale)} {unit} ({digits(low)}-{digits(high)})"


def unit_for(seconds: float) -> tuple[str, float]:
    return ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-4 else ("us", 1e6)


def digits(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def duration(seconds: float) -> str:
    unit, scale = unit_for(seconds)
    return f"{digits(seconds * scale)} {unit}"


@dataclass
class Results:
    series: Series

    def get(self, series: str, figure: str = "total") -> Sample | None:
        runs = self.series.get(series)
        return Sample([run[figure] for run in runs]) if runs else None

    def median(self, series: str, figure: str = "total") -> float:
        return median(run[figure] for run in self.series[series])

    def check(self) -> None:
        """Raises unless all computed the same, and anysm was as cold or warm as named."""
        answers: dict[tuple[str, str], float] = {}
        for name, runs in self.series.items():
            state, _, rest = name.partition("/")
            for run in runs:
                if "compiles" in run and (run["compiles"] == 0) != (state == "warm"):
                    raise RuntimeError(f"{name} compiled {run['compiles']} times")
                for figure in filter(lambda text: text.startswith("checksum"), run):
                    work = rest.rpartition("/")[0], figure
                    if answers.setdefault(work, run[figure]) != run[figure]:
                        raise RuntimeError(f"{name} computed something else")
