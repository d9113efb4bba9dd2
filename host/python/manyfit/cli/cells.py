"""What the text in a CSV column means."""

import re
from typing import Any

import numpy as np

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
