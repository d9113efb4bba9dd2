"""Fits, bootstraps and selects for each of Gapminder's 142 countries, then fits 100,000 simulated groups.

The data is Gapminder's (gapminder.org), as excerpted by Jennifer Bryan for R (CC0) and packaged for Python by Jeff
Stafford.
"""

import time
from importlib.metadata import distribution
from typing import Any

import numpy as np
import pandas as pd

import manyfit as mf


def show(title: str, table: Any) -> None:
    print(f"\n{title}\n{table.to_string(index=False, float_format='{:.4g}'.format)}")


def gapminder() -> None:
    # Importing the package would need pkg_resources, which Python no longer has.
    data = pd.read_csv(str(distribution("gapminder").locate_file("gapminder/gapminder.csv")))
    print("Life expectancy, 1952 to 2007. Data: gapminder.org, through Jennifer Bryan's gapminder package (CC0).")

    fit = mf.fit("lifeExp ~ year", data, by="country")
    print(f"\nfit: {fit.overview()}")
    worst = fit.models.nsmallest(5, "r_squared")
    show("Where a straight line fits worst:", worst[["country", "n", "r_squared", "sigma"]])

    boot = mf.bootstrap("lifeExp ~ year", data, by="country", replicates=9999, seed=1)
    print(f"\nbootstrap: {boot.overview()}, 9,999 replicates each")
    fastest = boot.coefficients.query("term == 'year'").nlargest(5, "estimate")
    columns = ["country", "estimate", "conf_low", "conf_high"]
    show("The fastest gains, in years of life a year, with 95% BCa intervals:", fastest[columns])

    best = mf.select("lifeExp ~ year + log(gdpPercap) + log(pop)", data, by="country", criterion="bic")
    print(f"\nselect: {best.overview()}")
    chosen = best.coefficients["term"].value_counts().drop("(Intercept)").reset_index(name="countries")
    show("How often BIC keeps each term:", chosen)


def simulated(groups: int = 100_000, rows: int = 20) -> None:
    random = np.random.default_rng(1)
    group = np.repeat(np.arange(groups), rows)
    slope = random.normal(size=groups)
    a, b, c, noise = random.normal(size=(4, groups * rows))
    data = pd.DataFrame({"group": group, "a": a, "b": b, "c": c, "y": 1 + slope[group] * a + b - c + noise})

    start = time.perf_counter()
    fit = mf.fit("y ~ a + b + c", data, by="group")
    table = fit.coefficients
    seconds = time.perf_counter() - start

    found = table[table["term"] == "a"]
    covered = ((found["conf_low"] <= slope) & (slope <= found["conf_high"])).mean()
    print(f"\n{groups:,} simulated groups of {rows} rows: {seconds:.3f} s on the {fit.backend} back end,")
    print(
        f"with tests and intervals for {len(table):,} coefficients. {covered:.1%} of 95% intervals hold the true slope."
    )


if __name__ == "__main__":
    gapminder()
    simulated()
