"""A job's data, in the form that the library takes, and the way back from its results to the caller's kind of frame."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from manyfit import _columns, _core, _frames
from manyfit._core import InvalidArgument
from manyfit._progress import Callback, Progress, reporting

Raw = TypeVar("Raw", bound=_core.Results)
Raw_co = TypeVar("Raw_co", bound=_core.Results, covariant=True)
Options = dict[str, Any]

# Text in any quotes, or a word with the parenthesis that would make it a function.
_TOKEN = re.compile(r"""([`"'])((?:\\.|[^\\])*?)\1|((?:[\w.]|[^\x00-\x7f\s])+)(\s*\()?""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def usable_names(names: Iterable[str], formula: str, named_by_options: Iterable[str | None]) -> list[str]:
    """Those of `names` that a job may read. The library parses the formula; this only looks for words in it."""
    wanted = set(named_by_options)
    for quote, quoted, word, call in _TOKEN.findall(formula):
        if word == ".":
            return list(names)
        if quote == "`":
            wanted.add(re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), quoted))
        elif word and not call:
            wanted.add(word)
    return [name for name in names if name in wanted]


class Layout(NamedTuple):
    """Turns the library's tables, which number their problems, into frames."""

    library: _frames.Library
    #: The leading dimensions of the result's arrays.
    shape: tuple[int, ...]
    #: One series for each `by` column, with one value for each group. None for arrays, whose problems keep numbers.
    keys: dict[str, Any] | None = None
    row_labels: Any = None

    def frame(self, table: Sequence[tuple[str, NDArray[Any], _frames.Labels | None]], *, by_row: bool = False) -> Any:
        columns = {}
        if self.keys is not None and not by_row:
            (_, problem, _), *table = table
            taken = {name for name, _, _ in table}
            for key, series in self.keys.items():
                name = key
                while name in taken or name in columns or (name != key and name in self.keys):
                    name += "_key"
                columns[name] = self.library.take(series, problem)
        columns.update((name, self.library.series(values, labels)) for name, values, labels in table)
        return self.library.frame(columns, self.row_labels if by_row else None)


class Request(Protocol[Raw_co]):
    def run(self, **changes: Any) -> Raw_co:
        """Runs the job, with `changes` to its options."""

    def layout(self, results: _core.Results) -> Layout: ...


class FrameRequest(Generic[Raw]):
    """A formula on a snapshot of the columns that it can use."""

    def __init__(
        self,
        job: Callable[[str, _core.Table, Options, Callback | None], Raw],
        formula: str,
        data: Any,
        options: Options,
        progress: Progress,
    ) -> None:
        if not isinstance(formula, str):
            raise InvalidArgument(f"The formula must be a string such as 'y ~ x', not {type(formula).__name__}.")
        by = options["by"]
        by = [] if by is None else [by] if isinstance(by, str) or not isinstance(by, Iterable) else list(by)
        for option, name in [*(("by", name) for name in by), *((o, options[o]) for o in ("weights", "frequency"))]:
            if not isinstance(name, str) and (name is not None or option == "by"):
                raise InvalidArgument(f"With a formula, {option} names a column: a string, not {type(name).__name__}.")
        self._job, self._formula, self._options, self._progress = job, formula, {**options, "by": by}, progress

        self._library, frame = _frames.recognise(data)
        self._index = self._library.index(frame)
        self._rows = len(frame)
        self._names = self._library.names(frame)
        usable = set(usable_names(self._names, formula, [*by, options["weights"], options["frequency"]]))
        positions: dict[str, int] = {}
        for position, name in enumerate(self._names):
            if name in usable and positions.setdefault(name, position) != position:
                raise InvalidArgument(f'The data has two columns named "{name}". Rename or drop one.')
        self._series = {name: self._library.snapshot(frame, position) for name, position in positions.items()}

    def run(self, **changes: Any) -> Raw:
        table = _core.Table()
        for name in self._series:
            table.add(name, self._column(name))
        options = self._options | changes
        try:
            with reporting(self._progress) as callback:
                return self._job(self._formula, table, options, callback)
        except InvalidArgument as error:
            raise self._knowing_every_name(table, options) or error from None

    def layout(self, results: _core.Results) -> Layout:
        rows = results.group_rows()
        keys = {name: self._library.take(self._series[name], rows) for name in self._options["by"]}
        return Layout(self._library, (results.size(),) if keys else (), keys, self._index)

    def _column(self, name: str) -> _core.Column:
        try:
            return self._library.column(self._series[name], key=name in self._options["by"])
        except _columns.UnsupportedType as error:
            raise InvalidArgument(
                f'Column "{name}" has the type {error}. Convert it to numbers, text, booleans or dates, or drop it.'
            ) from None
        except (TypeError, ValueError, NotImplementedError, OverflowError) as error:
            raise InvalidArgument(
                f'Column "{name}" does not hold one kind of number, text, boolean or date: {error}'
            ) from None

    def _knowing_every_name(self, table: _core.Table, options: Options) -> InvalidArgument | None:
        """The error that the whole frame gives: the nearest name to a misspelt one is among the columns left out."""
        others = [name for name in dict.fromkeys(self._names) if name not in self._series]
        if not others:
            return None
        blank = _columns.missing(self._rows)
        for name in others:
            table.add(name, blank)
        try:
            self._job(self._formula, table, options, lambda _: False)
        except InvalidArgument as error:
            return error
        except _core.Cancelled:
            pass
        return None


class ArrayRequest(Generic[Raw]):
    """Matrices. With `snapshot` they are copied, so that the job can run again after the caller has changed them."""

    def __init__(
        self,
        job: Callable[[_core.Batch, Options, Callback | None], Raw],
        x: ArrayLike,
        y: ArrayLike,
        offsets: ArrayLike | None,
        options: Options,
        progress: Progress,
        *,
        snapshot: bool = False,
    ) -> None:
        x = _floats("X", x, snapshot)
        if x.ndim != 2 and (x.ndim != 3 or offsets is not None):
            raise InvalidArgument(
                f"X has the shape {x.shape}. It must be (rows, columns), or (problems, rows, columns) without offsets."
            )
        shape = x.shape[:-1]
        self._single = x.ndim == 2 and offsets is None

        def per_row(name: str, given: ArrayLike) -> NDArray[Any]:
            values = _floats(name, given, snapshot)
            if values.shape != shape:
                raise InvalidArgument(f"{name} has the shape {values.shape}, but X's rows need {shape}.")
            return values if len(shape) == 2 else values[None]

        weights, frequency = (None if options[o] is None else per_row(o, options[o]) for o in ("weights", "frequency"))
        if offsets is not None:
            offsets = integers("offsets", offsets)
            if offsets.ndim != 1 or offsets.size == 0:
                raise InvalidArgument(f"offsets must be a list that runs from 0 to the number of rows, {shape[0]}.")
        self._batch = _core.Batch.of(x if x.ndim == 3 else x[None], per_row("y", y), weights, frequency, offsets)
        self._job, self._options, self._progress = job, {**options, "weights": None, "frequency": None}, progress

    def run(self, **changes: Any) -> Raw:
        with reporting(self._progress) as callback:
            return self._job(self._batch, self._options | changes, callback)

    def layout(self, results: _core.Results) -> Layout:
        return Layout(_frames.Arrow(), shape=() if self._single else (results.size(),))


def integers(name: str, given: ArrayLike) -> NDArray[np.int64]:
    """A contiguous copy of `given`, which must be whole numbers."""
    values = np.asarray(given)
    if values.dtype.kind not in "iu" and values.size:
        raise InvalidArgument(f"{name} must be integers, not {values.dtype}.")
    return np.array(values, np.int64, order="C")


def _floats(name: str, given: ArrayLike, copy: bool) -> NDArray[Any]:
    try:
        values = np.asarray(given)
        if values.dtype == object:  # As from a frame that has both numbers and booleans.
            values = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InvalidArgument(f"{name} is not an array of numbers: {error}") from None
    if values.dtype.kind not in "fiub":
        raise InvalidArgument(f"{name} must be an array of real numbers, not of {values.dtype}.")
    single = values.dtype.kind == "f" and values.itemsize <= 4
    values = values.astype(np.float32 if single else np.float64, copy=copy)
    if (mask := getattr(given, "mask", None)) is not None and isinstance(mask, np.ndarray):
        values = np.where(mask, values.dtype.type(np.nan), values)
    return _columns.readable(values)
