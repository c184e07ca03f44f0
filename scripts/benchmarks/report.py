"""The benchmark's results as Markdown."""

from dataclasses import dataclass
from importlib.metadata import packages_distributions, version
from statistics import geometric_mean

from rows import Row
from targets import COMPILED, EAGER, MEANS, Target

PEERS = {
    "numpy": "NumPy",
    "numexpr": "numexpr",
    "cupy": "CuPy",
    "torch": "PyTorch",
    "compiled": "torch.compile",
    "jax": "JAX jit",
}
SIDES = {"lunarray": "lunarray", "c": "C API", **PEERS}


@dataclass
class Line:
    row: Row
    size: int
    target: Target | None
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


def package_of(side):
    return "torch" if side == "compiled" else side


def heading(machine, bandwidth, sides, peers_on):
    installed = packages_distributions()
    peers = ", ".join(
        f"{PEERS[side]} {version(installed[package_of(side)][0])}"
        for side in sides
        if side in PEERS
    )
    return (
        f"{machine}, copying at {bandwidth / 1e9:.1f} GB/s (read plus written). "
        f"Peers on {peers_on}: {peers}.\n"
        "Times are medians, in milliseconds. Ratios above 1 favour lunarray. Each result is within "
        "the tolerance of NumPy's, as a share of its largest magnitude."
    )


def ratio_text(ratio):
    return f"{ratio:.2f}" if ratio else ""


def mean(ratios):
    return all(ratios) and geometric_mean(ratios)


def target_cells(target, lines, bandwidth):
    if not target:
        return ["", ""]
    reached = mean([target.reached(line, bandwidth) for line in lines])
    verdict = "unknown" if not reached else "met" if reached >= target.least else "MISSED"
    return [f"{target.least:g} {target.title}", f"{ratio_text(reached)} {verdict}".strip()]


def table(topic, lines, gpu_bandwidth):
    """With the bandwidth of a GPU, the table has its targets."""
    sides = [side for side in SIDES if any(side in line.seconds for line in lines)]
    rivals = {"x NumPy": ["numpy"], "x best peer": PEERS}
    if gpu_bandwidth:
        rivals = {"x eager": EAGER, "x compiled": COMPILED}
    ratios = [[line.speedup(peers) for line in lines] for peers in rivals.values()]
    cells = [["Work", "Size", *map(SIDES.get, sides), *rivals, "Tolerance"]]
    for line, *speedups in zip(lines, *ratios, strict=True):
        work = [line.row.title, f"{line.size:,}", *map(line.milliseconds, sides)]
        cells.append([*work, *map(ratio_text, speedups), f"{line.row.tolerance:g}"])
    means = [ratio_text(mean(column)) for column in ratios]
    cells.append(["**Geometric mean**", "", *[""] * len(sides), *means, ""])
    if gpu_bandwidth:
        cells[0] += ["Target", "Reached"]
        for row, line in zip(cells[1:], lines, strict=False):
            row += target_cells(line.target, [line], gpu_bandwidth)
        cells[-1] += target_cells(MEANS.get(topic), lines, gpu_bandwidth)
    cells.insert(1, ["---"] + ["---:"] * (len(cells[0]) - 1))
    return f"\n### {topic}\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in cells)
