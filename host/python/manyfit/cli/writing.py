"""Writes a result table as CSV, as Parquet or for reading on a terminal."""

import contextlib
import csv
import io
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv

from manyfit import InvalidArgument

_FORMATS = {".csv": "csv", ".parquet": "parquet", ".pq": "parquet", ".txt": "table", "": "csv"}
_TERMINAL_ROWS = 200


@contextlib.contextmanager
def destination(output: str | None, form: str | None, source: str) -> Iterator[Callable[[Any], None]]:
    """Yields a function that writes a table. Checks `output` at once, and replaces it only if the block succeeds."""
    if output in (None, "-"):
        if form == "parquet" and sys.stdout.isatty():
            raise InvalidArgument("Parquet is not for a terminal. Pass -o FILE.")
        write = _WRITERS[form or ("table" if sys.stdout.isatty() else "csv")]
        yield lambda table: write(table, sys.stdout.buffer)
        return

    path = Path(str(output))
    form = form or _FORMATS.get(path.suffix.lower())
    if not form:
        raise InvalidArgument(f"{output}: name the output .csv or .parquet, or pass --format.")
    if path.is_file() and _is_input(path, source):
        raise InvalidArgument(f"{output} is the input file. Choose another name for the output.")
    with contextlib.ExitStack() as stack:
        try:
            is_device = path.exists() and not path.is_file()
            file = stack.enter_context(path.open("wb") if is_device else _replacing(path.resolve()))
        except OSError as error:
            raise InvalidArgument(f"{output} cannot be written: {error.strerror}.") from None
        yield lambda table: _WRITERS[form](table, file)


def _is_input(path: Path, source: str) -> bool:
    if source == "-":
        return os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
    return Path(source).exists() and path.samefile(source)


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    draft = path.with_name(f".manyfit-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as file:
            if path.exists():
                path.open("ab").close()  # Fails for a file that its owner has protected.
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _write_parquet(table: Any, file: IO[bytes]) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(table, file)


def _write_csv(table: Any, file: IO[bytes]) -> None:
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(table.column_names)
    file.write(header.getvalue().encode())
    # Arrow quotes either all text or none.
    quoting = "needed" if any(_needs_quotes(column) for column in table.columns) else "none"
    pa.csv.write_csv(table, file, pa.csv.WriteOptions(include_header=False, quoting_style=quoting))


def _needs_quotes(column: Any) -> bool:
    if pa.types.is_primitive(column.type):
        return False
    return any(value == "" or re.search(r'[",\r\n]', str(value)) for value in column.unique().to_pylist())


def _write_table(table: Any, file: IO[bytes]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    hidden = max(0, len(table) - _TERMINAL_ROWS) if file.isatty() else 0
    shown = table.slice(0, len(table) - hidden)
    display = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    columns = []
    for name, column in zip(shown.column_names, shown.columns, strict=True):
        is_number = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
        display.add_column(Text(name), justify="right" if is_number else "left", no_wrap=True)
        columns.append([Text(_cell(value)) for value in column.to_pylist()])
    for row in zip(*columns, strict=True):
        display.add_row(*row)

    # Unlimited width, because a number that was cut to fit would mislead.
    console = Console(file=io.StringIO(), width=100_000, force_terminal=file.isatty())
    with console.capture() as capture:
        console.print(display)
        if hidden:
            console.print(f"... and {hidden:,} more rows. Pass -o FILE or --format csv for all.", highlight=False)
    file.write(capture.get().encode())
    file.flush()


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"
    text = "" if value is None else str(value)
    return text if text.isprintable() else repr(text)


_WRITERS: dict[str, Callable[[Any, IO[bytes]], None]] = {
    "csv": _write_csv,
    "parquet": _write_parquet,
    "table": _write_table,
}
