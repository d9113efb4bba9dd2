"""The public functions. Their options have the names and defaults of those in C++."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from manyfit import _core
from manyfit._progress import Callback, Progress
from manyfit._requests import ArrayRequest, FrameRequest, Options, Raw, Request, integers
from manyfit._results import Bootstrap, Fit, Selection

Backend: TypeAlias = Literal["auto", "cpu", "cuda", "eigen", "cusolver"]
Estimator: TypeAlias = Literal["ols", "logistic"]
BootstrapMethod: TypeAlias = Literal["pairs"]
Interval: TypeAlias = Literal["bca", "percentile"]
SelectMethod: TypeAlias = Literal["both", "forward", "backward"]
Criterion: TypeAlias = Literal["aic", "bic"]


def fit(
    formula: str,
    data: Any,
    *,
    by: str | Sequence[str] | None = None,
    weights: str | None = None,
    frequency: str | None = None,
    estimator: Estimator = "ols",
    level: float = 0.95,
    rows: bool = False,
    backend: Backend = "auto",
    threads: int = 0,
    memory_limit: int = 0,
    progress: Progress = True,
) -> Fit:
    """Fits `formula`, written as in R, to each group of a pandas, Polars or Arrow frame.

    A group that cannot be estimated gets a status and nulls, and leaves the others alone. A malformed request raises
    `InvalidArgument` before any work.

    Args:
        by: One fit for each distinct combination of these columns.
        weights: A column of precision weights, as in R's `lm`.
        frequency: A column of row counts: a row stands for that many identical rows.
        level: The coverage of the intervals.
        rows: Compute `Fit.rows` now. Otherwise its first use runs the job again.
        threads: 0 means the CPUs that this process may use.
        memory_limit: Working memory to aim for, in bytes; 0 leaves it to the back end.
        progress: True shows a bar on a terminal once a job is slow. A function is told the share that is done, and
            stops the job by returning False.
    """
    options = dict(by=by, weights=weights, frequency=frequency, estimator=estimator, level=level, rows=rows)
    options.update(backend=backend, threads=threads, memory_limit=memory_limit)
    return Fit(FrameRequest(_core.fit, formula, data, options, progress), keep_data=not rows)


def lstsq(
    X: ArrayLike,
    y: ArrayLike,
    *,
    offsets: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    frequency: ArrayLike | None = None,
    level: float = 0.95,
    rows: bool = False,
    backend: Backend = "auto",
    threads: int = 0,
    memory_limit: int = 0,
    progress: Progress = True,
) -> Fit:
    """Solves many least-squares problems. Adds no intercept, but recognises a constant column as one.

    float32 and float64 arrays are read in place, in either memory order. A row that holds NaN is dropped and counted.
    The options not listed here are those of `fit`.

    Args:
        X: (problems, rows, columns), or (rows, columns) for one problem or with `offsets`.
        y: One value for each row of `X`, like `weights` and `frequency`.
        offsets: Problem i is rows `offsets[i]:offsets[i + 1]`. They run from 0 to the number of rows.
        rows: Compute `Fit.rows`, which cannot be done later.
    """
    options: Options = dict(weights=weights, frequency=frequency, level=level, rows=rows)
    options.update(backend=backend, threads=threads, memory_limit=memory_limit)
    return Fit(ArrayRequest(_core.lstsq, X, y, offsets, options, progress))


def bootstrap(
    formula: str | ArrayLike,
    data: Any,
    *,
    by: str | Sequence[str] | None = None,
    offsets: ArrayLike | None = None,
    weights: str | ArrayLike | None = None,
    frequency: str | ArrayLike | None = None,
    estimator: Estimator = "ols",
    replicates: int = 1999,
    method: BootstrapMethod = "pairs",
    interval: Interval = "bca",
    level: float = 0.95,
    seed: int | None = None,
    indices: ArrayLike | None = None,
    keep_replicates: bool = False,
    backend: Backend = "auto",
    threads: int = 0,
    memory_limit: int = 0,
    progress: Progress = True,
) -> Bootstrap:
    """Fits each group and resamples of its rows, and gives bootstrap intervals.

    Takes a formula and a frame, with the options of `fit`; or `X` and `y`, with those of `lstsq`.

    Args:
        seed: Gives a group the same resamples on every back end and machine, whatever other groups there are. Without
            one, a fresh seed is drawn, which `Bootstrap.seed` reports.
        indices: Resamples of your own for one problem: (replicates, n) positions among its n used rows, from 0.
        keep_replicates: Keep `Bootstrap.replicates` now. Otherwise its first use runs the job again.
    """
    if indices is not None:
        indices = integers("indices", indices).ravel()
        if not indices.size:
            raise _core.InvalidArgument("indices is empty. Give one run of positions for each replicate.")
    options: Options = dict(by=by, weights=weights, frequency=frequency, estimator=estimator, level=level)
    options.update(replicates=replicates, method=method, interval=interval, seed=seed, indices=indices)
    options.update(keep_replicates=keep_replicates, backend=backend, threads=threads, memory_limit=memory_limit)
    later = not keep_replicates
    request = _request(_core.bootstrap, _core.bootstrap_batch, formula, data, offsets, options, progress, later)
    return Bootstrap(request, keep_data=later)


def select(
    formula: str | ArrayLike,
    data: Any,
    *,
    by: str | Sequence[str] | None = None,
    offsets: ArrayLike | None = None,
    weights: str | ArrayLike | None = None,
    frequency: str | ArrayLike | None = None,
    method: SelectMethod = "both",
    criterion: Criterion = "aic",
    start: str | None = None,
    forced: str | None = None,
    level: float = 0.95,
    backend: Backend = "auto",
    threads: int = 0,
    memory_limit: int = 0,
    progress: Progress = True,
) -> Selection:
    """Chooses among the terms of `formula`, the largest model, in each group, by stepwise search.

    Takes a formula and a frame, with the options of `fit`; or `X` and `y`, with those of `lstsq`. The terms of `X` are
    its columns, named x0, x1, ..., of which a constant one always stays.

    Args:
        start: The terms to start from, such as "a + b" or "1". By default "forward" starts from none, and the others
            from all.
        forced: Terms that always stay, written like `start`.
    """
    options: Options = dict(by=by, weights=weights, frequency=frequency, method=method, criterion=criterion)
    options.update(start=start, forced=forced, level=level, backend=backend, threads=threads, memory_limit=memory_limit)
    return Selection(_request(_core.select, _core.select_batch, formula, data, offsets, options, progress, False))


class Device(NamedTuple):
    backend: str
    available: bool
    #: The hardware that the back end would use, or why it cannot run.
    description: str


def devices() -> list[Device]:
    """The four back ends. Starts CUDA where there is a GPU, after which a forked child cannot use it."""
    return [Device(*device) for device in _core.devices()]


def _request(
    on_frame: Callable[[str, _core.Table, Options, Callback | None], Raw],
    on_arrays: Callable[[_core.Batch, Options, Callback | None], Raw],
    first: str | ArrayLike,
    second: Any,
    offsets: ArrayLike | None,
    options: Options,
    progress: Progress,
    snapshot: bool,
) -> Request[Raw]:
    if isinstance(first, str):
        if offsets is not None:
            raise _core.InvalidArgument("offsets cut arrays into problems. With a formula, use by.")
        return FrameRequest(on_frame, first, second, options, progress)
    if isinstance(second, str):
        raise _core.InvalidArgument("The formula comes first, then the data.")
    if options["by"] is not None:
        raise _core.InvalidArgument("by names columns of a frame. With arrays, stack the problems or use offsets.")
    return ArrayRequest(on_arrays, first, second, offsets, options, progress, snapshot=snapshot)
