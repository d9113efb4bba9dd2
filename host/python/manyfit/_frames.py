"""What differs between pandas, Polars and Arrow: how columns come out of a frame, and how results go into one."""

import functools
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyfit import _columns
from manyfit._core import Column, InvalidArgument

Labels = tuple[str, ...]


class Library(ABC):
    """A frame library. A `series` is one of its columns."""

    @abstractmethod
    def names(self, frame: Any) -> list[str]: ...

    @abstractmethod
    def snapshot(self, frame: Any, position: int) -> Any:
        """A series that later changes to `frame` leave alone."""

    @abstractmethod
    def column(self, series: Any, *, key: bool) -> Column: ...

    @abstractmethod
    def take(self, series: Any, rows: NDArray[np.int64]) -> Any: ...

    @abstractmethod
    def series(self, values: NDArray[Any], labels: Labels | None) -> Any:
        """A result's column, in which NaN and negative codes are null."""

    @abstractmethod
    def frame(self, columns: dict[str, Any], index: Any) -> Any: ...

    def index(self, frame: Any) -> Any:
        """The row labels, where the library has them."""
        return None


class Arrow(Library):
    def names(self, frame: Any) -> list[str]:
        return list(frame.schema.names)

    def snapshot(self, frame: Any, position: int) -> Any:
        return frame.column(position)

    def column(self, series: Any, *, key: bool) -> Column:
        return _columns.from_arrow(series, key=key)

    def take(self, series: Any, rows: NDArray[np.int64]) -> Any:
        import pyarrow as pa

        if pa.types.is_string_view(series.type):  # Arrow has no kernel that takes from views.
            return self.take(series.cast(pa.large_string()), rows).cast(series.type)
        return series.take(_columns.to_arrow(rows))

    def series(self, values: NDArray[Any], labels: Labels | None) -> Any:
        import pyarrow as pa

        if labels is None:
            return _columns.to_arrow(values, values == values if values.dtype.kind == "f" else None)
        codes = _columns.to_arrow(values, values >= 0)
        return pa.DictionaryArray.from_arrays(codes, _columns.text_to_arrow(labels), safe=False)

    def frame(self, columns: dict[str, Any], index: Any) -> Any:
        import pyarrow as pa

        return pa.Table.from_arrays(list(columns.values()), names=list(columns))


class Pandas(Library):
    def names(self, frame: Any) -> list[str]:
        return [str(name) for name in frame.columns.tolist()]

    def snapshot(self, frame: Any, position: int) -> Any:
        import pandas as pd

        series = frame[frame.columns[position]]
        copies_on_write = not pd.__version__.startswith("2.") or pd.get_option("mode.copy_on_write") is True
        return series if copies_on_write else series.copy()

    def column(self, series: Any, *, key: bool) -> Column:
        import pandas as pd

        dtype = series.dtype
        if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
            return _columns.from_numpy(series.values)
        if isinstance(dtype, pd.SparseDtype):
            return self.column(series.sparse.to_dense(), key=key)

        import pyarrow as pa

        if isinstance(dtype, pd.CategoricalDtype):
            levels = dtype.categories
            is_plain = levels.inferred_type not in ("interval", "period", "mixed", "mixed-integer")
            labels = _columns.labels_of(pa.array(levels)) if is_plain else [str(level) for level in levels]
            return _columns.categorical(series.array.codes, labels)
        return _columns.from_arrow(pa.array(series), key=key)

    def take(self, series: Any, rows: NDArray[np.int64]) -> Any:
        import pandas as pd

        return pd.Series(series.array.take(rows), dtype=series.dtype, copy=False)

    def series(self, values: NDArray[Any], labels: Labels | None) -> Any:
        import pandas as pd

        if labels is None:
            return values
        return pd.Categorical.from_codes(values, dtype=_categorical_dtype(labels), validate=False)

    def frame(self, columns: dict[str, Any], index: Any) -> Any:
        import pandas as pd

        # pandas writes in place, and these two columns are the result's own arrays.
        own = {name: columns[name].copy() for name in ("estimate", "std_error") if name in columns}
        frame = pd.DataFrame(columns | own, copy=False)
        if index is not None:
            frame.index = index
        return frame

    def index(self, frame: Any) -> Any:
        return frame.index.view()


@functools.lru_cache(maxsize=64)
def _categorical_dtype(labels: Labels) -> Any:
    """Cached, because making one takes longer than a small fit."""
    import pandas as pd

    return pd.CategoricalDtype(list(labels))


class Polars(Library):
    def names(self, frame: Any) -> list[str]:
        return list(frame.columns)

    def snapshot(self, frame: Any, position: int) -> Any:
        return frame.to_series(position)

    def column(self, series: Any, *, key: bool) -> Column:
        import polars as pl

        dtype = series.dtype
        if dtype in (pl.Float64, pl.Float32, pl.Int64, pl.Int32) and not series.has_nulls():
            return _columns.from_numpy(series.to_numpy())
        if dtype == pl.Object:
            raise _columns.UnsupportedType("Object")
        array = series.to_arrow()
        if dtype == pl.Categorical:  # It sorts as text, whatever the order of its codes.
            labels = _columns.labels_of(array.dictionary)
            order = sorted(range(len(labels)), key=lambda i: labels[i] or "")
            rank = np.append(np.argsort(order), -1).astype(np.int32)
            return _columns.categorical(rank.take(_columns.codes_of(array)), [labels[i] for i in order])
        return _columns.from_arrow(array, key=key)

    def take(self, series: Any, rows: NDArray[np.int64]) -> Any:
        return series.gather(rows)

    def series(self, values: NDArray[Any], labels: Labels | None) -> Any:
        import polars as pl

        if labels is None:
            return pl.Series(values, nan_to_null=True)
        return pl.Series([*labels, None], dtype=pl.String).gather(values)  # The code -1 takes the last.

    def frame(self, columns: dict[str, Any], index: Any) -> Any:
        import polars as pl

        return pl.DataFrame([series.alias(name) for name, series in columns.items()])


def recognise(data: Any) -> tuple[Library, Any]:
    """The library of `data`, and `data` as one of its frames. Imports none that the caller has not."""
    if (pd := sys.modules.get("pandas")) and isinstance(data, pd.DataFrame):
        return Pandas(), data
    if (pl := sys.modules.get("polars")) and isinstance(data, pl.DataFrame):
        return Polars(), data

    import pyarrow as pa

    if isinstance(data, pa.Table):
        return Arrow(), data
    if isinstance(data, Mapping) or hasattr(data, "__arrow_c_stream__"):
        try:
            return Arrow(), pa.table(data if not isinstance(data, Mapping) else dict(data))
        except (pa.ArrowException, TypeError) as error:
            raise InvalidArgument(f"The data is not a table: {error}") from None
    raise InvalidArgument(
        f"The data must be a pandas, Polars or Arrow frame, or a dict of columns, not {type(data).__name__}."
    )
