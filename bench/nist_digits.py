"""Prints the correct digits on NIST's linear problems: python bench/nist_digits.py REFERENCE_FOLDER [BACKEND ...]"""

import json
import sys
from pathlib import Path

import numpy as np
import pyarrow.csv

import manyfit as mf


def digits(found: list[float], certified: list[float]) -> str:
    """The least over the values, capped at 15. An error is absolute where the certified value is 0."""
    error = np.abs(np.subtract(found, certified)) / np.where(np.equal(certified, 0), 1, np.abs(certified))
    return f"{-np.log10(max(error.max(), 1e-15)):.1f}"


def main() -> None:
    folder, backends = Path(sys.argv[1]), sys.argv[2:] or ["cpu", "eigen"]
    print("| Problem |", " | ".join(f"`{backend}`" for backend in backends), "|")
    print("| --- |" + " --- |" * len(backends))
    for case in json.loads((folder / "nist/linear.json").read_text())["cases"]:
        data = pyarrow.csv.read_csv(folder / case["data"])
        estimates, errors = map(list, zip(*case["expected"]["tables"]["coef"]["values"], strict=True))
        tables = [mf.fit(case["formula"], data, backend=backend).coefficients.to_pydict() for backend in backends]
        cells = [f"{digits(table['estimate'], estimates)} ({digits(table['std_error'], errors)})" for table in tables]
        print(f"| {case['name']} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
