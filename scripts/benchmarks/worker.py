"""Runs one peer's side of the benchmark, as driver.py commands."""

import inspect
import sys
import time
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


def namespace(module, **extras):
    """The `xp` of a row: the peer's module, and what the peers spell differently."""
    return SimpleNamespace(**{**vars(module), "repeat_step": repeat, "add_at": add_at, **extras})


# Each of these gives a function that turns a row's function and inputs into one call.


def numpy_peer():
    from scipy.special import erfc

    np.seterr(all="ignore")
    xp = namespace(np, erfc=erfc, uniform=partial(np.random.default_rng(1).random, dtype="f"))
    return lambda function, inputs: partial(function, xp, *inputs)


def numexpr_peer():
    import numexpr

    return lambda function, inputs: partial(function, numexpr, *inputs)


def torch_peer():
    import torch

    xp = namespace(torch, uniform=torch.rand)
    torch.set_grad_enabled(False)

    def prepare(function, inputs):
        tensors = [torch.from_numpy(x).clone() if np.ndim(x) else x for x in inputs]
        return partial(function, xp, *tensors)

    return prepare


def jax_peer():
    import jax

    jax.config.update("jax_enable_x64", True)
    xp = namespace(
        jax.numpy,
        jax=jax,
        erfc=jax.scipy.special.erfc,
        repeat_step=lambda steps, step, x: jax.lax.fori_loop(0, steps, lambda _, x: step(x), x),
        add_at=lambda array, index, value: array.at[index].add(value),
    )

    def prepare(function, inputs):
        numbers = [i for i, x in enumerate(inputs) if not np.ndim(x)]
        compiled = jax.jit(partial(function, xp), static_argnums=numbers)
        arrays = [jax.numpy.array(x) if np.ndim(x) else x for x in inputs]
        return lambda: jax.block_until_ready(compiled(*arrays))

    return prepare


def function_for(peer, row):
    function = row.peers.get(peer, None if peer == "numexpr" else row.function)
    if not isinstance(function, str):
        return function
    names = list(inspect.signature(row.function).parameters)[1:]
    return lambda ne, *inputs: ne.evaluate(function, dict(zip(names, inputs, strict=True)))


def read_inputs(count):
    arrays = (np.load(f"in{i + 1}.npy") for i in range(count))
    return [np.ascontiguousarray(x) if x.ndim else x.item() for x in arrays]


def time_calls(call, calls):
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return time.perf_counter() - start


def save(results):
    results = results if isinstance(results, tuple) else (results,)
    for i, result in enumerate(results):
        np.save(f"out{i + 1}.npy", np.asarray(result))
    return len(results)


def main(peer):
    prepare, call = globals()[f"{peer}_peer"](), None
    for line in sys.stdin:
        match line.split():
            case ["load", topic, name, count]:
                function = function_for(peer, rows_of(topic)[name])
                call = function and prepare(function, read_inputs(int(count)))
                answer = "ready" if call else "absent"
            case ["time", calls]:
                answer = time_calls(call, int(calls))
            case _:
                answer = save(call())
        print(answer, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
