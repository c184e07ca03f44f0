"""The benchmark's results as Markdown."""

import platform
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

from rows import Row

PEERS = {"numpy": "NumPy", "numexpr": "numexpr", "torch": "PyTorch", "jax": "JAX jit"}
SIDES = {"lunarray": "lunarray", "c": "C API", **PEERS}


@dataclass
class Line:
    row: Row
    size: int
    seconds: dict

    def speedup(self, peers):
        """Over the fastest of those peers, or None if a side has no time."""
        ours = self.seconds.get("lunarray")
        theirs = list(filter(None, map(self.seconds.get, peers)))
        return min(theirs) / ours if ours and theirs else None

    def milliseconds(self, side):
        if side not in self.seconds:
            return ""
        return f"{float(f'{self.seconds[side] * 1000:.3g}'):g}" if self.seconds[side] else "FAILED"


def heading(sides, threads, bandwidth):
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peers = ", ".join(f"{PEERS[side]} {version(side)}" for side in sides if side in PEERS)
    return (
        f"{model[1] if model else platform.machine()}, {threads} threads, copying at "
        f"{bandwidth / 1e9:.1f} GB/s (read plus written). {peers}.\n"
        "Times are medians, in milliseconds. Ratios above 1 favour lunarray. Each result is within "
        "the tolerance of NumPy's, as a share of its largest magnitude."
    )


def ratio_text(ratio):
    return f"{ratio:.2f}" if ratio else ""


def table(topic, lines):
    sides = [side for side in SIDES if any(side in line.seconds for line in lines)]
    ratios = [[line.speedup(peers) for line in lines] for peers in (["numpy"], PEERS)]
    names = ["Work", "Size", *map(SIDES.get, sides), "x NumPy", "x best peer", "Tolerance"]
    cells = [names, ["---"] + ["---:"] * (len(names) - 1)]
    for line, *speedups in zip(lines, *ratios, strict=True):
        work = [line.row.title, f"{line.size:,}", *map(line.milliseconds, sides)]
        cells.append([*work, *map(ratio_text, speedups), f"{line.row.tolerance:g}"])
    means = [ratio_text(all(column) and geometric_mean(column)) for column in ratios]
    cells.append(["**Geometric mean**", "", *[""] * len(sides), *means, ""])
    return f"\n### {topic}\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in cells)
