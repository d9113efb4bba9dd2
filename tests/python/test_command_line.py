import csv
import gzip
import io
import os
import pty
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from support import LINE, X, Y, python

import manyfit as mf

MANYFIT = str(Path(sys.executable).with_name("manyfit"))
CLEAN = "x,y\n" + "".join(f"{x + 0.5},{y}\n" for x, y in zip(X, Y, strict=True))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, sample):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(sample).to_csv("sample.csv", index=False)


def run(*arguments, status=0, **settings):
    done = subprocess.run([MANYFIT, *arguments], capture_output=True, text=True, **settings)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def column(done, name):
    return [row[name] for row in csv.DictReader(io.StringIO(done.stdout))]


def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [MANYFIT, *arguments],
        stdout=theirs,
        stderr=theirs,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)
    return process, os.fdopen(ours, "rb", buffering=0)


def read_until(terminal, text):
    seen = b""
    while text.encode() not in seen:
        seen += terminal.read(4096)
    return seen.decode(errors="replace")


@pytest.mark.parametrize(
    ("command", "options", "table"),
    [
        ("fit", {"level": 0.9}, "coefficients"),
        ("fit", {"backend": "eigen"}, "models"),
        ("fit", {}, "rows"),
        ("bootstrap", {"replicates": 99, "seed": 5, "interval": "percentile"}, "coefficients"),
        ("bootstrap", {"replicates": 9, "seed": 5}, "replicates"),
        ("select", {"method": "forward", "criterion": "bic", "forced": "z"}, "path"),
    ],
)
def test_a_pipe_gets_every_digit_of_what_python_gives(sample, command, options, table):
    flags = [f"--{name}={value}" for name, value in options.items()]
    done = run(command, "sample.csv", "y ~ x + z", "--by", "g", "--table", table, *flags)
    expected = getattr(getattr(mf, command)("y ~ x + z", pd.DataFrame(sample), by="g", **options), table)
    actual = pd.read_csv(io.StringIO(done.stdout), engine="pyarrow").astype(expected.dtypes)
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    assert "3 problems" in done.stderr
    assert ("seed 5" in done.stderr) == (command == "bootstrap")


def test_keys_are_written_as_they_were_read_with_numbers_in_order():
    keys = ["-3", "01", "1", "2", "10", "9007199254740992", "9007199254740993", "NA", "US", 'a,"b"\nc', ""]
    with Path("keys.csv").open("w") as file:
        csv.writer(file).writerows([("k", "y"), *reversed([(key, i) for i, key in enumerate(keys)])])
    done = run("fit", "keys.csv", "y ~ 1", "--by", "k")
    assert column(done, "k") == keys
    assert column(done, "estimate") == [str(i) for i in range(len(keys))]


def test_parquet_in_and_out_keeps_key_types(sample):
    pd.DataFrame(sample).astype({"g": "int16"}).assign(odd=[[1]] * 71).to_parquet("in.parquet")
    done = run("fit", "in.parquet", "y ~ x", "--by", "g", "-o", "out.parquet", "--quiet")
    assert done.stdout == done.stderr == ""
    written = pyarrow.parquet.read_table("out.parquet")
    assert written["g"].type == "int16"
    assert written["estimate"].to_pylist() == mf.fit("y ~ x", sample, by="g").estimate.ravel().tolist()


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.csv", ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(), []),
        ("a.csv", CLEAN.replace(",", " , ").encode() + b" NA , 3\n  \n", []),
        ("a.csv", CLEAN.replace("\n", ",,\n\n").encode(), []),
        ("a.csv.gz", gzip.compress(CLEAN.encode()), []),
        ("a.tsv", CLEAN.replace(",", "\t").encode(), []),
        ("a.csv", CLEAN.replace(",", ";").replace(".", ",").encode(), ["--delimiter", ";", "--decimal", ","]),
        ("a.csv", ("Sales\n" + CLEAN).encode("utf-16"), ["--skip-rows", "1", "--encoding", "utf-16"]),
        ("a.csv", (CLEAN + ".,3\n,4\n").encode(), ["--missing", "."]),
    ],
    ids=["windows", "spaces", "empty", "gzip", "tabs", "european", "title", "missing"],
)
def test_forms_of_csv(name, content, flags):
    Path(name).write_bytes(content)
    assert float(column(run("fit", name, "y ~ x", *flags), "estimate")[1]) == pytest.approx(LINE[1])


def test_standard_input_and_the_count_of_dropped_rows():
    done = run("fit", "-", "y ~ x", input=CLEAN + "NA,1\n")
    assert float(column(done, "estimate")[1]) == pytest.approx(LINE[1])
    assert "7 rows, 1 of them dropped" in done.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "oops,1\n", 'row 7 below the header, column "x": "oops" is not a number'),
        ("x,y\n" + "0,1\n1,2\n" * 300_000 + "?,3\n", 'row 600001 below the header, column "x": "?"'),
        ('x,y\n"1,5",1\n"2,5",2\n', "--decimal ','"),
        ("x,y\n$1,1\n$2,2\n", '"$1" is not a number'),
        (CLEAN.replace(",", ";"), "--delimiter ';'"),
        ("Sales\n" + CLEAN, "--skip-rows"),
        (CLEAN + "1,2,3\n", "1,2,3"),
        ("x,y,x\n1,2,3\n", 'two columns are named "x"'),
        ("x,y\né,1\n", "--encoding"),
        ("", "Empty"),
    ],
    ids=["word", "late", "comma", "currency", "semicolon", "title", "ragged", "twice", "latin", "empty"],
)
def test_a_file_that_could_be_misread_is_refused(content, message):
    Path("bad.csv").write_text(content, encoding="latin-1")
    done = run("fit", "bad.csv", "y ~ x", status=2)
    assert done.stderr.startswith("manyfit: bad.csv: ")
    assert message in done.stderr
    assert done.stdout == ""


def test_likely_slips_get_a_warning():
    assert "warning" not in run("fit", "-", "y ~ x", input=CLEAN).stderr
    assert "22.0, is the sum of the others" in run("fit", "-", "y ~ x", input=CLEAN + "24,22\n").stderr
    done = run("fit", "-", "y ~ 1", "--by", "g", input="g,y\neast,1\nEast,2\n")
    assert "'East' and 'east' look alike" in done.stderr
    assert column(done, "g") == ["East", "east"]


def test_text_columns_are_factors():
    Path("a.csv").write_text("f,age,y\nb,18-25,1\na,26-35,2\nb,26-35,4\na,18-25,3\nNA,18-25,9\n")
    assert column(run("fit", "a.csv", "y ~ f + age", "--text", "age"), "term") == ["(Intercept)", "fb", "age26-35"]
    assert column(run("fit", "a.csv", "y ~ factor(age)"), "term") == ["(Intercept)", "factor(age)26-35"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv", "y ~ x"], "absent.csv: No such file"),
        (["sample.csv", "y ~ xx"], '"x"'),
        (["sample.csv", "y ~ x", "--table", "path"], "invalid choice"),
        (["sample.csv", "y ~ x", "-o", "no/such.csv"], "cannot be written"),
        (["sample.csv", "y ~ x", "-o", "out.xlsx"], "--format"),
        (["sample.csv", "y ~ x", "-o", "link.csv"], "is the input"),
    ],
)
def test_a_bad_request_exits_with_2_and_writes_nothing(arguments, message):
    Path("link.csv").symlink_to("sample.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run("fit", *arguments, status=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_group_that_cannot_be_fitted_is_no_failure():
    done = run("fit", "-", "y ~ x", "--by", "g", "--table", "models", input="g,x,y\na,1,1\na,2,3\nb,1,\n")
    assert column(done, "status") == ["ok", "empty"]
    assert "(1 ok, 1 empty)" in done.stderr


def test_a_failed_write_leaves_the_earlier_output():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    Path("out.csv").write_text("earlier")
    run("fit", "sample.csv", "y ~ x", "--table", "rows", "-o", "out.csv", status=1, preexec_fn=limit_file_size)
    assert Path("out.csv").read_text() == "earlier"
    assert sorted(path.name for path in Path().iterdir()) == ["out.csv", "sample.csv"]


def test_a_closed_pipe_is_quiet():
    command = f"{MANYFIT} bootstrap sample.csv 'y ~ x' --table replicates --replicates 50000 | head -1"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("term,replicate,estimate\n", "")


def test_a_terminal_gets_a_table():
    process, terminal = on_terminal("fit", "sample.csv", "y ~ x", "--by", "g")
    with terminal:
        shown = read_until(terminal, "71 rows")
        assert process.wait() == 0
    assert "───" in shown
    assert shown.count(" (Intercept) ") == 3


def test_a_long_job_shows_progress_and_stops_on_ctrl_c():
    x, y = np.random.default_rng(6).normal(size=(2, 200_000))
    pd.DataFrame({"g": np.arange(200_000) // 1000, "x": x, "y": y}).to_parquet("big.parquet")
    Path("out.csv").write_text("earlier")
    process, terminal = on_terminal(
        "bootstrap", "big.parquet", "y ~ x", "--by=g", "--replicates=500000", "--backend=cpu", "-o", "out.csv"
    )
    with terminal:
        try:
            read_until(terminal, "%")
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=10) == 1
            read_until(terminal, "interrupted")
        finally:
            process.kill()
    assert Path("out.csv").read_text() == "earlier"
    assert not list(Path().glob(".*"))


def test_devices_and_an_unavailable_back_end():
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    lines = [line.split(maxsplit=2) for line in run("devices", env=hidden).stdout.splitlines()]
    listed = {backend: state for backend, state, _ in lines}
    assert listed == {"cpu": "available", "eigen": "available", "cuda": "unavailable", "cusolver": "unavailable"}
    (why,) = (description for backend, _, description in lines if backend == "cuda")
    assert why in run("fit", "sample.csv", "y ~ x", "--backend", "cuda", status=1, env=hidden).stderr


def test_the_command_line_does_not_wait_for_pandas():
    printed = python("""
        import sys
        from manyfit.cli import main
        sys.argv[1:] = ["fit", "sample.csv", "y ~ x", "--by", "g", "-o", "out.csv"]
        print(main(), "pandas" in sys.modules)
    """)
    assert printed == "0 False\n"
