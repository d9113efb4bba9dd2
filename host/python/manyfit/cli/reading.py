"""Reads the columns that a job can use from a CSV or Parquet file."""

import argparse
import codecs
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from manyfit import InvalidArgument, _columns
from manyfit._requests import usable_names
from manyfit.cli import cells

_TEXT = pa.dictionary(pa.int32(), pa.string())
_ENCODING_HINT = "If the file is not UTF-8, pass --encoding, such as latin-1 or utf-16."


def read(arguments: argparse.Namespace) -> Any:
    """An Arrow table. Columns that the job cannot use are blank, and serve only to correct a misspelt name."""
    name = "standard input" if arguments.file == "-" else arguments.file
    try:
        source = _source(arguments.file)
        with source() as stream:
            start = stream.read(4)
        if start == b"PK\x03\x04":
            raise InvalidArgument("this is a workbook or a zip archive. Save it as CSV or Parquet.")
        return _read_parquet(source, arguments) if start == b"PAR1" else _read_csv(source, arguments)
    except UnicodeError as error:
        raise InvalidArgument(f"{name}: {error}. {_ENCODING_HINT}") from None
    except OSError as error:
        raise InvalidArgument(f"{name}: {error.strerror or error}") from None
    except (InvalidArgument, pa.ArrowInvalid) as error:
        raise InvalidArgument(f"{name}: {error}") from None


def _source(file: str) -> Callable[[], Any]:
    """A function that opens the file from its start. A pipe can be read only once, so its content is kept."""
    if file != "-" and Path(file).is_file():
        return lambda: pa.input_stream(file)
    content = pa.py_buffer(sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes())
    return lambda: pa.BufferReader(content)


def _usable(names: list[str], arguments: argparse.Namespace) -> list[str]:
    usable = usable_names(names, arguments.formula, [*(arguments.by or []), arguments.weights, arguments.frequency])
    if len(set(usable)) < len(usable):
        repeated = next(name for name in usable if usable.count(name) > 1)
        raise InvalidArgument(f'two columns are named "{repeated}". Rename one.')
    return usable


def _with_blanks(columns: dict[str, Any], names: list[str], rows: int) -> Any:
    names = list(dict.fromkeys(names))
    return pa.Table.from_arrays([columns[name] if name in columns else pa.nulls(rows) for name in names], names=names)


def _read_parquet(source: Callable[[], Any], arguments: argparse.Namespace) -> Any:
    from pyarrow.parquet import ParquetFile

    with source() as stream:
        file = ParquetFile(stream)
        # An unnamed pandas index is no column of the data.
        names = [name for name in file.schema_arrow.names if not re.fullmatch(r"__index_level_\d+__", name)]
        usable = _usable(names, arguments)
        table = file.read(usable)
        return _with_blanks({name: table[name] for name in usable}, names, file.metadata.num_rows)


def _read_csv(source: Callable[[], Any], arguments: argparse.Namespace) -> Any:
    try:
        codecs.lookup(arguments.encoding)
    except LookupError:
        raise InvalidArgument(f"there is no encoding named {arguments.encoding!r}.") from None
    delimiter = arguments.delimiter or ("\t" if ".tsv" in Path(arguments.file).suffixes else ",")
    reading = pa.csv.ReadOptions(skip_rows=arguments.skip_rows, encoding=arguments.encoding)
    written = _header(source, reading, delimiter)
    # Spreadsheets leave columns without a name, and R writes its row names in one.
    names = {name.strip(): name for name in written if name.strip()}
    usable = _usable([name.strip() for name in written if name.strip()], arguments)
    if len(written) == 1 or not usable:
        _check_header(written, usable)
    for name in arguments.text:
        if name not in names:
            raise InvalidArgument(f'--text names "{name}", which is no column.')

    keys = arguments.by or []
    missing = ["", *arguments.missing] if arguments.missing else pa.csv.ConvertOptions().null_values
    converting = pa.csv.ConvertOptions(
        include_columns=[names[name] for name in usable],
        column_types={names[name]: _TEXT for name in usable if name in keys or name in arguments.text},
        null_values=missing,
        decimal_point=arguments.decimal,
    )
    try:
        with source() as stream:
            table = pa.csv.read_csv(stream, reading, _parsing(delimiter, _skip_if_blank), converting)
    except pa.ArrowInvalid as error:
        hint = "Every line needs the header's number of fields; --delimiter sets what separates them."
        raise InvalidArgument(f"{error}\n{_ENCODING_HINT if 'UTF8' in str(error) else hint}") from None

    # Each column is joined into the memory that the chunks of the one before have left.
    rows, columns = table.num_rows, dict(zip(usable, table.columns, strict=True))
    del table
    for name in usable:
        column = columns.pop(name).unify_dictionaries().combine_chunks()
        if pa.types.is_binary(column.type):
            raise InvalidArgument(f'column "{name}" is not valid text. {_ENCODING_HINT}')
        if name in keys:
            column = _as_levels(column, {""}, cells.key_order)
        elif name in arguments.text:
            column = _as_levels(column, set(missing), cells.key_order)
        elif pa.types.is_string(column.type):
            column = _as_levels(column.dictionary_encode(), set(missing), str)
            is_factor = re.search(rf"factor\(\s*`?{re.escape(name)}`?\s*[,)]", arguments.formula)
            column = column if is_factor else cells.numbers_or_levels(name, column, arguments.decimal)
        if doubt := cells.doubt_about(column):
            print(f'manyfit: warning: column "{name}": {doubt}', file=sys.stderr)
        columns[name] = column
    return _with_blanks(columns, list(names), rows)


def _parsing(delimiter: str, on_wrong_length: Callable[[Any], str]) -> Any:
    return pa.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_wrong_length)


def _skip_if_blank(line: Any) -> str:
    return "error" if line.text.strip() else "skip"


def _header(source: Callable[[], Any], reading: Any, delimiter: str) -> list[str]:
    with source() as stream, pa.csv.open_csv(stream, reading, _parsing(delimiter, lambda _: "skip")) as reader:
        return list(reader.schema.names)


def _check_header(written: list[str], usable: list[str]) -> None:
    if len(written) == 1 and (separator := re.search(r"[;\t|,]", written[0])) and written[0].strip() not in usable:
        raise InvalidArgument(f"the header {written[0][:80]!r} is one field. Pass --delimiter {separator[0]!r}.")
    if not usable:
        raise InvalidArgument(
            f"the header, {', '.join(map(repr, written))[:200]}, has none of the request's columns. "
            "Check their spelling and case, or pass --skip-rows if there are lines above the header."
        )


def _as_levels(array: Any, missing: set[str], order: Callable[[str], Any]) -> Any:
    """A dictionary column with its labels stripped of surrounding spaces and sorted."""
    labels = [label.strip() for label in array.dictionary.to_pylist()]
    levels = sorted(set(labels) - missing, key=order)
    position = {label: i for i, label in enumerate(levels)}
    codes = np.array([position.get(label, -1) for label in labels], np.int32)
    indices = _columns.to_arrow(codes, codes >= 0).take(array.indices)
    return pa.DictionaryArray.from_arrays(indices, _columns.text_to_arrow(levels), safe=False)
