"""Times lunarray and its peers on the CPU, on the same inputs and cores, and checks the results."""

# Each side is a worker process, which is stopped while another runs. It answers a line a command:
#   load TOPIC NAME COUNT   reads in1.npy ... and gives "ready", or "absent" if it lacks the row
#   time CALLS              gives the seconds that so many calls take, results computed
#   save                    writes one call's results to out1.npy ... and gives their number

import argparse
import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
import report
from rows import rows_of, topics

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent.parent / "build"
OURS = {"lunarray": [BUILD / "lunarray", HERE / "worker.lua"], "c": [BUILD / "bench_worker"]}
LEAST_SAMPLES = 5


class Worker:
    def __init__(self, side, folder):
        self.side, self.folder, self.process = side, folder, None

    def ask(self, command):
        if not self.process:
            self.process = subprocess.Popen(
                OURS.get(self.side) or [sys.executable, HERE / "worker.py", self.side],
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        self.process.send_signal(signal.SIGCONT)
        print(command, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().strip()
        if not answer:
            self.close()
            raise RuntimeError(f"failed at '{command}'")
        return answer

    def pause(self):
        if self.process:
            self.process.send_signal(signal.SIGSTOP)

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def results(self):
        count = int(self.ask("save"))
        return [np.load(self.folder / f"out{i + 1}.npy") for i in range(count)]

    def seconds_a_call(self, budget):
        """The median over batches, each long enough to hold its share of garbage collection."""
        calls = 1
        while float(self.ask(f"time {calls}")) < budget / 20:
            calls *= 2
        samples = []
        while len(samples) < LEAST_SAMPLES or sum(samples) < budget:
            samples.append(float(self.ask(f"time {calls}")))
        return median(samples) / calls


def check(results, expected, tolerance):
    if [x.squeeze().shape for x in results] != [x.squeeze().shape for x in expected]:
        raise RuntimeError(f"shapes {[x.shape for x in results]} differ from NumPy's")
    for result, wanted in zip(results, expected, strict=True):
        scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        if not np.allclose(result.squeeze(), wanted.squeeze(), 0, tolerance * scale, True):
            raise RuntimeError(f"a result differs from NumPy's by more than {tolerance}")


def write_inputs(row, size, folder):
    inputs = row.inputs(np.random.default_rng(1), size)
    for i, value in enumerate(inputs):
        np.save(folder / f"in{i + 1}.npy", np.asarray(value, order="F"))
    return len(inputs)


def measure(workers, command, tolerance, budget):
    """Gives seconds by side, with None for one that failed or was wrong. NumPy goes first."""
    seconds, expected = {}, None
    for worker in workers:
        try:
            if worker.ask(command) == "ready":
                results = worker.results()
                expected = results if worker.side == "numpy" else expected
                check(results, expected or [], tolerance)
                seconds[worker.side] = worker.seconds_a_call(budget)
        except RuntimeError as error:
            print(f"bench: {worker.side}: {error}", file=sys.stderr)
            seconds[worker.side] = None
        worker.pause()
    return seconds


def copy_bandwidth(threads):
    """Bytes read and written a second, in arrays far larger than the caches."""
    source = np.array_split(np.ones(1 << 28, np.uint8), threads)
    target = [np.ones_like(part) for part in source]
    samples = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(9):
            start = time.perf_counter()
            list(pool.map(np.copyto, target, source))
            samples.append(time.perf_counter() - start)
    return 2 * (1 << 28) / median(samples)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    optional = [side for side in report.SIDES if side not in ("lunarray", "numpy")]
    add = parser.add_argument
    add("rows", nargs="*", help="regular expressions for rows, matched to 'topic/name/size'")
    add("--peers", default=",".join(optional), help="beside NumPy; from %(default)s")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all cores")
    add("--seconds", type=float, default=0.6, help="for each side of a row; default %(default)s")
    add("--list", action="store_true", help="name the rows, and time nothing")
    arguments = parser.parse_args()
    peers = set(filter(None, arguments.peers.split(",")))
    if unknown := peers - set(report.SIDES):
        parser.error(f"unknown peers: {', '.join(unknown)}")
    if not 1 <= arguments.threads <= len(os.sched_getaffinity(0)):
        parser.error("--threads must be from 1 to the number of cores")
    arguments.sides = ["numpy", "lunarray", *(side for side in optional if side in peers)]
    arguments.chosen = [
        (topic, name, row, size)
        for topic in topics()
        for name, row in rows_of(topic).items()
        for size in row.sizes
        if re.search("|".join(arguments.rows), f"{topic}/{name}/{size}")
    ]
    if not arguments.chosen:
        parser.error("no row matches; see --list")
    return arguments


def confine(threads):
    """Workers inherit both the cores and the variables."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    for library in ("OMP", "OPENBLAS", "MKL", "NUMEXPR"):
        os.environ[f"{library}_NUM_THREADS"] = str(threads)
    os.environ.update(LUNARRAY_DEVICE="cpu", JAX_PLATFORMS="cpu")


def main():
    arguments = parse_arguments()
    if arguments.list:
        print("\n".join(f"{topic}/{name}/{size}" for topic, name, _, size in arguments.chosen))
        return 0
    confine(arguments.threads)
    bandwidth = copy_bandwidth(arguments.threads)
    tables = {}
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        workers = [
            stack.enter_context(contextlib.closing(Worker(side, folder)))
            for side in arguments.sides
        ]
        for topic, name, row, size in arguments.chosen:
            print(f"bench: {topic}/{name}/{size}", file=sys.stderr)
            command = f"load {topic} {name} {write_inputs(row, size, folder)}"
            seconds = measure(workers, command, row.tolerance, arguments.seconds)
            tables.setdefault(topic, []).append(report.Line(row, size, seconds))
    print(report.heading(arguments.sides, arguments.threads, bandwidth))
    for topic, lines in tables.items():
        print(report.table(topic, lines))
    return any(None in line.seconds.values() for lines in tables.values() for line in lines)


if __name__ == "__main__":
    sys.exit(main())
