"""Choose among candidates by timing them."""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from compatgen.sparse.errors import GpuError
from compatgen.sparse.launch import Run
from compatgen.sparse.storage import Unsuitable
from compatgen_bindings import StatusError

C = TypeVar("C")


class Trial(NamedTuple):
    """A candidate's time for one product, or the reason why it has none."""

    candidate: str
    seconds: float | None
    reason: str | None


def choose(
    candidates: Mapping[C, str | None],
    build: Callable[[C], Run],
    measure: Callable[[Run, float], float],
    seconds: float,
    is_last_resort: Callable[[C], bool] = lambda candidate: False,
) -> tuple[Run, str, list[Trial]]:
    """The fastest candidate that works. Once one works, no other is begun after `seconds`.

    `candidates` maps each to the reason that rules it out, or None. `measure` is also given the
    best time so far, so that it can give up early.
    """
    deadline = time.perf_counter() + seconds
    trials: list[Trial] = []
    best: tuple[float, Run, str] | None = None
    out_of_memory = False
    for candidate, reason in candidates.items():
        taken = None
        if best and not reason and is_last_resort(candidate):
            continue
        if best and not reason and time.perf_counter() > deadline:
            reason = "over the time budget"
        if not reason:
            try:
                run = build(candidate)
                taken = measure(run, best[0] if best else float("inf"))
                if not best or taken < best[0]:
                    best = taken, run, str(candidate)
                del run  # A loser's memory is free before the next one is built.
            except MemoryError:
                reason, out_of_memory = "out of device memory", True
            except (Unsuitable, StatusError) as error:
                reason = str(error)
        trials.append(Trial(str(candidate), taken, reason))
    if not best:
        reasons = "; ".join(f"{trial.candidate}: {trial.reason}" for trial in trials)
        kind = MemoryError if out_of_memory else GpuError
        raise kind(f'no kernel can compute this product ({reasons}); try backend="auto"')
    return best[1], best[2], trials


def time_on_device(launch: Callable[[], None], finish: Callable[[], None], best: float) -> float:
    """Seconds for one product in a stream of them, Python's own cost included."""

    def batch(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            launch()
        finish()
        return (time.perf_counter() - start) / count

    batch(1)
    rough = batch(1)
    if rough > 1.5 * best + 50e-6:
        return rough
    count = max(1, min(50, round(1e-3 / rough)))
    return min(batch(count) for _ in range(3))
