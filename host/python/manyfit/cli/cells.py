"""What the text in a CSV column means."""

import math
import re
import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from manyfit import InvalidArgument, _columns

_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII | re.IGNORECASE)
# A number as people write them: "$1,200", "(3.5)", "12 kg", "<0.01", "EUR 5", "=7", a date.
_LIKE_A_NUMBER = re.compile(r"\W*([A-Z]{3}\s|R\$)?\W*\d")


def key_order(label: str) -> tuple[bool, float, str]:
    """Numbers by value, then other text. Text also orders what a float cannot tell apart, such as 01 and 1."""
    return (False, float(label), label) if _NUMBER.fullmatch(label) else (True, 0.0, label)


def numbers_or_levels(name: str, column: Any, decimal: str) -> Any:
    """Checks a dictionary column that the CSV reader could not take as numbers, lest numbers become a factor."""
    labels = column.dictionary.to_pylist()
    codes = _columns.codes_of(column)
    plain = [label.translate(str.maketrans(",.", ".,")) for label in labels] if decimal == "," else labels
    is_number = np.array([bool(_NUMBER.fullmatch(label)) for label in plain], bool)
    if is_number.all():  # Only the spaces around a missing value were in the way.
        return _columns.to_arrow(np.array([*map(float, plain), np.nan])[codes])

    is_like_one = np.array([bool(_LIKE_A_NUMBER.match(label)) for label in labels])
    if is_like_one.mean() < 0.5 and is_like_one[codes[codes >= 0]].mean() < 0.5:
        return column

    row = int(np.argmax(np.append(~is_number, False)[codes]))
    cell = labels[codes[row]]
    other = "," if decimal == "." else "."
    if re.fullmatch(rf"[+-]?\d*\{other}\d+", cell):
        hint = f"If {other!r} is the decimal mark, pass --decimal {other!r}; if it separates thousands, remove it."
    elif is_like_one[codes[row]]:
        hint = "Write numbers without units or separators, and dates as 2024-01-31."
    else:
        hint = f"Correct it, or pass --missing {cell!r} if it stands for a missing value."
    raise InvalidArgument(
        f'row {row + 1} below the header, column "{name}": "{cell}" is not a number.\n'
        f"{hint} If the column holds categories, pass --text {name!r}."
    )


def doubt_about(column: Any) -> str | None:
    """What may be a slip in a column, but may also be meant."""
    if pa.types.is_dictionary(column.type):
        first: dict[str, str] = {}
        for label in column.dictionary.to_pylist():
            twin = first.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
            if twin != label:
                return f"{twin!a} and {label!a} look alike, but are kept apart."
    elif (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)) and len(column) > 5:
        last, others = column[-1].as_py(), column[:-1]
        is_sum = last and math.isclose(last, pc.sum(others, min_count=0).as_py(), rel_tol=1e-6)
        if is_sum and last > pc.max(others).as_py():
            return f"its last value, {last}, is the sum of the others. If that row is a total, remove it."
    return None
