"""The commands and their options, whose defaults are those of the Python functions."""

import argparse
from collections.abc import Callable
from typing import Any, NamedTuple, get_args

import manyfit
from manyfit import _api


class Job(NamedTuple):
    function: Callable[..., Any]
    help: str
    example: str
    tables: list[str]
    #: The tables that need an option to be set.
    needs: dict[str, str]

    @property
    def options(self) -> dict[str, Any]:
        return self.function.__kwdefaults__ or {}


JOBS = {
    "fit": Job(
        manyfit.fit,
        "fit a model to each group",
        "manyfit fit sales.csv 'units ~ log(price) + promo' --by store,sku -o fits.parquet",
        ["coefficients", "models", "rows"],
        {"rows": "rows"},
    ),
    "bootstrap": Job(
        manyfit.bootstrap,
        "give each group's coefficients bootstrap intervals",
        "manyfit bootstrap sales.csv 'units ~ log(price)' --by store --replicates 9999 --seed 1",
        ["coefficients", "models", "replicates"],
        {"replicates": "keep_replicates"},
    ),
    "select": Job(
        manyfit.select,
        "choose each group's terms by stepwise search",
        "manyfit select sales.parquet 'units ~ .' --by store --criterion bic --table path",
        ["coefficients", "models", "path"],
        {},
    ),
}


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="manyfit", description=manyfit.__doc__)
    root.add_argument("--version", action="version", version=f"manyfit {manyfit.__version__}")
    commands = root.add_subparsers(dest="command", required=True)
    for name, job in JOBS.items():
        command = commands.add_parser(
            name,
            help=job.help,
            usage="%(prog)s FILE FORMULA [options]",
            description=f"{job.help.capitalize()}.",
            epilog=f"example:\n  {job.example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.add_argument("file", metavar="FILE", help="a CSV or Parquet file, or - for standard input")
        command.add_argument("formula", metavar="FORMULA", help="as in R, such as 'y ~ x + log(z)'")
        _add_job_options(command, job)
        _add_csv_options(command)
        _add_output_options(command, job)
    commands.add_parser("devices", help="list the back ends, and why any cannot run")
    return root


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _character(text: str) -> str:
    text = "\t" if text in ("tab", r"\t") else text
    if len(text.encode()) != 1 or text in "\r\n":
        raise argparse.ArgumentTypeError(f"{text!r} is not one ASCII character")
    return text


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a count")
    return int(text)


def _add_job_options(command: argparse.ArgumentParser, job: Job) -> None:
    group = command.add_argument_group("the job")

    def add(name: str, text: str, **settings: Any) -> None:
        if name in job.options:
            default = job.options[name]
            text += f" (default: {default})" if default else ""
            group.add_argument(f"--{name.replace('_', '-')}", help=text, default=default, **settings)

    add("by", "one fit for each combination of these", metavar="COLUMN,...", type=_names, action="extend")
    add("weights", "precision weights", metavar="COLUMN")
    add("frequency", "how many identical rows each row stands for", metavar="COLUMN")
    add("estimator", "what to fit", choices=get_args(_api.Estimator))
    add("replicates", "resamples of each group", metavar="N", type=int)
    if job.function is manyfit.bootstrap:
        add("method", "how to resample", choices=get_args(_api.BootstrapMethod))
    else:
        add("method", "the direction of the search", choices=get_args(_api.SelectMethod))
    add("interval", "the kind of interval", choices=get_args(_api.Interval))
    add("seed", "fixes the resamples (default: a fresh one, shown in the summary)", metavar="N", type=int)
    add("criterion", "what the search minimises", choices=get_args(_api.Criterion))
    add("start", "such as 'a + b' (default: none going forward, else all)", metavar="TERMS")
    add("forced", "terms that always stay", metavar="TERMS")
    add("level", "the coverage of the intervals", type=float)
    add("backend", "where to compute", choices=get_args(_api.Backend))
    add("threads", "CPU threads (default: all that this process may use)", metavar="N", type=int)
    add("memory_limit", "working memory to aim for", metavar="BYTES", type=int)


def _add_csv_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading CSV").add_argument
    add("--delimiter", metavar="CHAR", type=_character, help="between fields, or 'tab' (default: ',', tab in .tsv)")
    add("--decimal", choices=".,", metavar="CHAR", default=".", help="the decimal mark, '.' or ',' (default: '.')")
    add("--skip-rows", metavar="N", type=_count, default=0, help="lines above the header")
    add("--missing", metavar="WORD", action="append", help="means missing, in place of NA, NULL, ...; may be repeated")
    add("--text", metavar="COLUMN,...", type=_names, action="extend", default=[], help="read these as text")
    add("--encoding", metavar="NAME", default="utf8", help="such as latin-1 or utf-16 (default: UTF-8)")


def _add_output_options(command: argparse.ArgumentParser, job: Job) -> None:
    add = command.add_argument_group("output").add_argument
    add("--table", choices=job.tables, default=job.tables[0], help=f"what to write (default: {job.tables[0]})")
    add("-o", "--output", metavar="FILE", help="a .csv or .parquet file (default: standard output)")
    add(
        "--format",
        choices=["csv", "parquet", "table"],
        help="(default: by the file's name; a table on a terminal; CSV in a pipe)",
    )
    add("-q", "--quiet", action="store_true", help="show no progress and no summary")
