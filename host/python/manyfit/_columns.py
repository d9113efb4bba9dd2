"""NumPy and Arrow arrays as the library's columns, without a copy where their layouts agree."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyfit._core import Column

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class UnsupportedType(TypeError):
    """The values are neither numbers nor levels."""


def readable(values: NDArray[Any]) -> NDArray[Any]:
    """`values`, copied only if they are byte-swapped, misaligned, reversed or broadcast."""
    forward = all(size <= 1 or step > 0 for size, step in zip(values.shape, values.strides, strict=True))
    if forward and values.flags.aligned and values.dtype.isnative:
        return values
    return np.array(values, dtype=values.dtype.newbyteorder("="), order="C")


def from_numpy(values: NDArray[Any]) -> Column:
    """A column of numbers or booleans."""
    if values.dtype.kind == "f" and values.itemsize not in (4, 8):
        values = values.astype(np.float32 if values.itemsize == 2 else np.float64)
    return Column.numbers(readable(values))


def missing(rows: int) -> Column:
    return Column.numbers(np.full(rows, np.nan))


def categorical(codes: NDArray[Any], labels: Sequence[str | None]) -> Column:
    """`codes` are positions in `labels`, or -1. Equal labels are one level, and None is missing."""
    levels = [label for label in dict.fromkeys(labels) if label is not None]
    if len(levels) < len(labels):
        position: dict[str | None, int] = {label: i for i, label in enumerate(levels)}
        codes = np.array([*(position.get(label, -1) for label in labels), -1])[codes]
    return Column.categorical(np.ascontiguousarray(codes, np.int32), levels)


def values_of(array: Any) -> NDArray[Any]:
    """The numbers of an Arrow array, whatever lies under its nulls. Arrow's own `to_numpy` would import pandas."""
    import pyarrow as pa

    kind = "f" if pa.types.is_floating(array.type) else "u" if pa.types.is_unsigned_integer(array.type) else "i"
    return _buffer(array, 1, f"{kind}{array.type.byte_width}")[array.offset : array.offset + len(array)]


def codes_of(dictionary_array: Any) -> NDArray[np.int32]:
    """The indices of an Arrow dictionary array, with -1 for null."""
    indices = dictionary_array.indices
    codes = values_of(indices).astype(np.int32, copy=False)
    return np.where(_bits(indices, 0), codes, np.int32(-1)) if indices.null_count else codes


def labels_of(values: Any) -> list[str | None]:
    """Each value of an Arrow array as the library would write it, so that a category 7 names the same group as 7."""
    import pyarrow as pa

    if not pa.types.is_decimal(values.type):
        try:
            return from_arrow(values).strings()
        except UnsupportedType:
            pass
    return [None if value is None else str(value) for value in values.to_pylist()]


def from_arrow(array: Any, *, key: bool = False) -> Column:
    """A column from an Arrow array, chunked or not. A `key` need only be sortable."""
    import pyarrow as pa

    types = pa.types
    if types.is_string(array.type) or types.is_string_view(array.type):
        array = array.cast(pa.large_string())
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()

    kind = array.type
    if types.is_float16(kind):
        return from_arrow(array.cast(pa.float32()))
    if types.is_date64(kind):
        return from_arrow(array.cast(pa.date32(), safe=False))
    if types.is_decimal(kind) and not key:
        return from_arrow(array.cast(pa.float64()))
    if types.is_null(kind):
        return missing(len(array))
    if types.is_dictionary(kind):
        return categorical(codes_of(array), labels_of(array.dictionary))

    if types.is_floating(kind) or types.is_integer(kind):
        column = from_numpy(values_of(array))
    elif types.is_boolean(kind):
        column = Column.numbers(_bits(array, 1))
    elif types.is_date32(kind):
        column = Column.dates(values_of(array))
    elif types.is_timestamp(kind):
        column = Column.timestamps(values_of(array), _TICKS_PER_SECOND[kind.unit])
    elif types.is_large_string(kind):
        offsets = _buffer(array, 1, "i8")[array.offset : array.offset + len(array) + 1]
        column = Column.text(_buffer(array, 2, "u1"), offsets if len(array) else np.zeros(1, np.int64))
    elif key and not types.is_nested(kind):
        return _sorted_levels(array)
    else:
        raise UnsupportedType(str(kind))
    return column.with_validity(_buffer(array, 0, "u1"), array.offset) if array.null_count else column


def _sorted_levels(array: Any) -> Column:
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(array, pa.ExtensionArray):
        return from_arrow(array.storage, key=True)
    levels = array.unique().drop_null().sort()
    return from_arrow(pa.DictionaryArray.from_arrays(pc.index_in(array, value_set=levels), levels))


def _buffer(array: Any, index: int, dtype: str) -> NDArray[Any]:
    buffer = array.buffers()[index]
    if not buffer:
        return np.empty(0, dtype)
    return np.frombuffer(buffer, dtype, buffer.size // np.dtype(dtype).itemsize)


def _bits(array: Any, index: int) -> NDArray[np.bool_]:
    first, skipped = divmod(array.offset, 8)
    bits = np.unpackbits(_buffer(array, index, "u1")[first:], count=skipped + len(array), bitorder="little")
    return bits[skipped:].view(np.bool_)


def to_arrow(values: NDArray[Any], present: NDArray[np.bool_] | None = None) -> Any:
    """An Arrow array over contiguous numbers. `pyarrow.array` would import pandas."""
    import pyarrow as pa

    validity = None if present is None or present.all() else pa.py_buffer(np.packbits(present, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, pa.py_buffer(values)])


def text_to_arrow(strings: Sequence[str]) -> Any:
    import pyarrow as pa

    encoded = [string.encode() for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(strings), buffers)
