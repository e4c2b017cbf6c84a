"""The times to first launch as an SVG: a dot for each contender, on a log scale."""

from math import log10

from results import Results, duration
from tables import PEERS, WORKS

PANELS = (("warm", "small"), ("warm", "cub"), ("warm", "large"), ("cold", "large"))
TICKS = ("0.1 ms", "1 ms", "10 ms", "100 ms", "1 s", "10 s")
WIDTH, LEFT, DECADE, ROW, TOP = 760, 170, 100, 20, 58
OURS, THEIRS, INK, FAINT = "#1f6feb", "#8c959f", "#1f2328", "#e4e8ec"


def position(seconds: float) -> float:
    return round(LEFT + DECADE * (log10(seconds) + 4), 1)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y + 4}" {style}>{words}</text>'


def panel(results: Results, state: str, work: str, top: int) -> list[str]:
    """One element for each row."""
    names = {"anysm": "anysm"} | PEERS
    found = {who: results.get(f"{state}/{work}/{who}") for who in names}
    times = sorted((sample.median, who) for who, sample in found.items() if sample)
    if not times:
        return []
    rows = [text(16, top, f"{state.title()}: {WORKS[work]}", 'font-weight="bold"')]
    for seconds, who in times:
        x, y = position(seconds), top + ROW * len(rows)
        name = names[who].replace("JIT", "cache") if state == "warm" else names[who]
        colour = OURS if who == "anysm" else THEIRS
        dot = f'<circle cx="{x}" cy="{y}" r="5" fill="{colour}"/>'
        rows.append(text(28, y, name) + dot + text(x + 10, y, duration(seconds)))
    return rows


def svg(results: Results, gpu: str) -> str:
    marks: list[str] = []
    bottom = TOP
    for state, work in PANELS:
        rows = panel(results, state, work, bottom)
        marks += rows
        bottom += ROW * len(rows) + 10
    axis = []
    for decade, label in enumerate(TICKS):
        x = LEFT + DECADE * decade
        axis.append(f'<path d="M{x} {TOP - 12}V{bottom - 14}" stroke="{FAINT}"/>')
        axis.append(text(x, bottom, label, 'text-anchor="middle"'))
    title = f"Time to first launch in a new process, {gpu} (log scale)"
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 20}"',
        f' font-family="sans-serif" font-size="13" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(16, 22, title, 'font-size="15" font-weight="bold"'),
        *axis,
        *marks,
        "</svg>\n",
    ]
    return "\n".join(lines)
