"""Runs one peer's side of the benchmark, as driver.py commands."""

import inspect
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
from rows import rows_of


def repeat(steps, step, state):
    for _ in range(steps):
        state = step(state)
    return state


def add_at(array, index, value):
    array[index] += value
    return array


def set_at(array, index, value):
    array[index] = value
    return array


def namespace(module, **extras):
    """The `xp` of a row: the peer's module, and what the peers spell differently."""
    spelled = {"repeat_step": repeat, "add_at": add_at, "set_at": set_at}
    return SimpleNamespace(**{**vars(module), **spelled, **extras})


@dataclass
class Peer:
    bind: Callable  # given a row's function and its inputs, gives the function to call with them
    upload: Callable = lambda array: array
    download: Callable = np.asarray
    wait: Callable = lambda results: None

    def prepare(self, function, inputs):
        placed = [self.upload(x) if np.ndim(x) else x for x in inputs]
        return partial(self.bind(function, inputs), *placed)


def eager(xp):
    return lambda function, inputs: partial(function, xp)


# Each of these gives a Peer for a device, which is "cpu" or "cuda".


def numpy_peer(device):
    from scipy.special import erfc

    np.seterr(all="ignore")
    uniform = partial(np.random.default_rng(1).random, dtype="f")
    return Peer(eager(namespace(np, erfc=erfc, uniform=uniform)))


def numexpr_peer(device):
    import numexpr

    return Peer(eager(numexpr))


def cupy_peer(device):
    import cupy
    from cupyx.scipy.special import erfc

    uniform = partial(cupy.random.default_rng(1).random, dtype=cupy.float32)
    xp = namespace(cupy, erfc=erfc, uniform=uniform)
    return Peer(eager(xp), cupy.asarray, cupy.asnumpy, lambda _: cupy.cuda.Device().synchronize())


def torch_peer(device, bind=eager, **extras):
    import torch

    torch.set_grad_enabled(False)
    uniform = partial(torch.rand, device=device)
    xp = namespace(torch, uniform=uniform, ascontiguousarray=lambda a: a.contiguous(), **extras)
    return Peer(
        bind(xp),
        lambda array: torch.from_numpy(array).to(device, copy=True),
        lambda result: result.numpy(force=True) if torch.is_tensor(result) else result,
        lambda _: getattr(torch, device).synchronize(),
    )


def compiled_peer(device):
    """A loop's step is compiled once, since unrolling it would take minutes."""
    import torch

    apply = torch.compile(lambda step, state: step(state), dynamic=False)

    @torch.compiler.disable
    def repeat_step(steps, step, state):
        return repeat(steps, partial(apply, step), state)

    def bind(xp, function, inputs):
        torch.compiler.reset()
        return partial(torch.compile(function, dynamic=False), xp)

    return torch_peer(device, lambda xp: partial(bind, xp), repeat_step=repeat_step)


def jax_peer(device):
    import jax

    jax.config.update("jax_platforms", device)
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")  # not TF32
    xp = namespace(
        jax.numpy,
        jax=jax,
        erfc=jax.scipy.special.erfc,
        ascontiguousarray=jax.numpy.asarray,
        repeat_step=lambda steps, step, x: jax.lax.fori_loop(0, steps, lambda _, x: step(x), x),
        set_at=lambda array, index, value: array.at[index].set(value),
        add_at=lambda array, index, value: array.at[index].add(value),
    )

    def bind(function, inputs):
        numbers = [i for i, x in enumerate(inputs) if not np.ndim(x)]
        compiled = jax.jit(partial(function, xp), static_argnums=numbers)
        # On the CPU, calls that are not waited for would overlap.
        return compiled if device != "cpu" else lambda *x: jax.block_until_ready(compiled(*x))

    return Peer(bind, jax.numpy.array, wait=jax.block_until_ready)


def function_for(peer, row):
    usual = {
        "numexpr": None,
        "compiled": row.peers.get("torch", row.function),
    }
    function = row.peers.get(peer, usual.get(peer, row.function))
    if not isinstance(function, str):
        return function
    names = list(inspect.signature(row.function).parameters)[1:]
    return lambda ne, *inputs: ne.evaluate(function, dict(zip(names, inputs, strict=True)))


def read_inputs(count):
    arrays = (np.load(f"in{i + 1}.npy") for i in range(count))
    return [np.ascontiguousarray(x) if x.ndim else x.item() for x in arrays]


def reading_numbers(call):
    """lunarray hands a single number to its script, so a peer on a GPU must fetch it as well."""
    return (lambda: call().item()) if getattr(call(), "ndim", None) == 0 else call


def time_calls(peer, call, calls):
    start = time.perf_counter()
    for _ in range(calls - 1):
        call()
    peer.wait(call())
    return time.perf_counter() - start


def save(peer, results):
    results = results if isinstance(results, tuple) else (results,)
    for i, result in enumerate(results):
        np.save(f"out{i + 1}.npy", peer.download(result))
    return len(results)


def load(side, device, peer, row, count):
    """Gives the row's call, or None. A row that JAX cannot run may be beyond CuPy too."""
    function = function_for(side, row)
    call = function and peer.prepare(function, read_inputs(count))
    try:
        return reading_numbers(call) if call and device != "cpu" else call
    except (AttributeError, NotImplementedError, TypeError, ValueError):
        if side == "cupy" and row.peers.get("jax", True) is None:
            return None
        raise


def main(side, device):
    peer, call = globals()[f"{side}_peer"](device), None
    for line in sys.stdin:
        match line.split():
            case ["load", topic, name, count]:
                call = load(side, device, peer, rows_of(topic)[name], int(count))
                answer = "ready" if call else "absent"
            case ["time", calls]:
                answer = time_calls(peer, call, int(calls))
            case _:
                answer = save(peer, call())
        print(answer, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
