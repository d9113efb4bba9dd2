import datetime
import decimal
import gc
import itertools
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import LINE, X, Y, line_in_group, names, values

import manyfit as mf


def test_grouped_fit_matches_numpy_and_returns_the_same_kind(kind, sample):
    data = kind(sample)
    fit = mf.fit("y ~ x", data, by="g")
    table = fit.coefficients

    assert type(table) is type(fit.models) is type(fit.rows) is type(data)
    assert " ".join(names(table)) == "g term estimate std_error statistic p_value conf_low conf_high note"
    assert values(table, "g") == [7, 7, 9, 9, 10, 10]
    assert values(table, "term") == ["(Intercept)", "x"] * 3
    estimate, std_error = np.hstack([line_in_group(sample, key) for key in (7, 9, 10)])
    assert_allclose(values(table, "estimate"), estimate, rtol=1e-11)
    assert_allclose(values(table, "std_error"), std_error, rtol=1e-11)
    assert values(fit.models, "n") == [17, 31, 23]
    assert fit.coefficients is table
    assert repr(fit) == "<manyfit.Fit: 3 problems on cpu (3 ok)>"


def test_what_cannot_be_estimated_is_null(kind):
    fit = mf.fit("y ~ x", kind({"g": [1] * 6 + [2] * 6, "x": X + [3.0] * 6, "y": Y * 2}), by="g")
    assert values(fit.coefficients, "estimate") == pytest.approx([*LINE, 11 / 3, None])
    assert [note is None for note in values(fit.coefficients, "note")] == [True, True, True, False]
    assert values(fit.models, "status") == ["ok", "rank_deficient"]


def test_no_rows_give_empty_tables(kind):
    fit = mf.fit("y ~ x", kind({"g": ["a"], "x": [1.0], "y": [1.0]})[:0], by="g")
    assert len(fit) == len(fit.coefficients) == len(fit.models) == len(fit.rows) == 0
    assert names(fit.models)[:2] == ["g", "status"]


DAYS = [datetime.date(2024, 1, 31), datetime.date(2024, 2, 1)]
MOMENTS = [datetime.datetime(2024, 1, 31, 12), datetime.datetime(2024, 1, 31, 13)]
DECIMALS = [decimal.Decimal("12345678901234567890.1"), decimal.Decimal("12345678901234567890.2")]
# Each is a type's first key, its second and, where it has one, its missing value.
KEYS = [
    *(pd.Series([2, 10], dtype=dtype) for dtype in ["int8", "uint64", "float32", object]),
    pd.Series([2**62, 2**62 + 1, None], dtype="Int64"),
    pd.Series([False, True]),
    pd.Series([False, True, None], dtype="boolean"),
    *(pd.Series(["B", "a", None], dtype=dtype) for dtype in [None, object, "string", pd.ArrowDtype(pa.string())]),
    pd.Series(["low", "high", None], dtype=pd.CategoricalDtype(["unused", "low", "high"], ordered=True)),
    pd.Series([10, 2], dtype=pd.CategoricalDtype([10, 2])),
    pd.cut(pd.Series([2, 15, 99]), [0, 9, 20]),
    pd.Series([*DAYS, None]),
    pd.Series([*MOMENTS, None]),
    pd.Series(MOMENTS).dt.tz_localize("Asia/Tokyo"),
    pd.Series(["2023-12", "2024-01", None], dtype="period[M]"),
    pd.Series(pd.to_timedelta(["2h", "10h"])),
    pl.Series([2, 10, None], dtype=pl.UInt16),
    pl.Series(["a", "a rather long key, é", None]),
    pl.Series(["zz", "aa", None], dtype=pl.Categorical)[[1, 0, 2]],
    pl.Series(["low", "high", None], dtype=pl.Enum(["low", "high"])),
    pl.Series([False, True, None]),
    pl.Series([*DAYS, None]),
    pl.Series([datetime.time(9), datetime.time(10), None]),
    pa.array(["", "a", None]),
    pa.array(["low", "high", None]).dictionary_encode(),
    pa.array([*DAYS, None], pa.date64()),
    pa.array([*MOMENTS, None], pa.timestamp("s", "Europe/Oslo")),
    pa.array([*DECIMALS, None]),
    pa.array([b"\x01", b"\xff", None]),
]


@pytest.mark.parametrize("keys", KEYS, ids=lambda keys: f"{type(keys).__module__[:6]}-{getattr(keys, 'dtype', None)}")
def test_keys_come_back_sorted_in_their_own_type(keys):
    group = np.tile(np.arange(len(keys))[::-1], 6)
    x = np.repeat(X, len(keys))
    columns = {"x": x, "y": (group + 1) * x}
    if isinstance(keys, pd.Series):
        models = (fit := mf.fit("y ~ x", pd.DataFrame({"k": keys.take(group), **columns}), by="k")).models
        pd.testing.assert_series_equal(models["k"], keys, check_names=False)
    elif isinstance(keys, pl.Series):
        models = (fit := mf.fit("y ~ x", pl.DataFrame({"k": keys[group], **columns}), by="k")).models
        assert models["k"].equals(keys, check_dtypes=True)
    else:
        models = (fit := mf.fit("y ~ x", pa.table({"k": keys.take(group), **columns}), by="k")).models
        assert models["k"].equals(pa.chunked_array([keys]))
    assert_allclose(fit.estimate[:, 1], np.arange(len(keys)) + 1)


def test_two_keys_and_a_key_named_like_a_result_column(kind):
    fit = mf.fit("y ~ x", kind({"term": [2] * 6 + [1] * 6, "g": ["a"] * 12, "x": X * 2, "y": Y * 2}), by=["g", "term"])
    assert names(fit.coefficients)[:3] == ["g", "term_key", "term"]
    assert values(fit.coefficients, "term_key") == [1, 1, 2, 2]
    assert names(fit.models)[:3] == ["g", "term", "status"]


@pytest.mark.parametrize(
    "dtype", ["Int64", "UInt8", "Float32", "float16", "longdouble", "Sparse", "int64[pyarrow]", object]
)
def test_nullable_and_unusual_numbers(dtype):
    fit = mf.fit("y ~ x", pd.DataFrame({"x": pd.Series([*X, None], dtype=dtype), "y": [*Y, 99]}))
    assert_allclose(fit.estimate, LINE)
    assert values(fit.models, "n_dropped") == [1]


@pytest.mark.parametrize("library", [lambda table: table, pl.from_arrow], ids=["arrow", "polars"])
@pytest.mark.parametrize("cuts", [(11, 71), (3, 3, 29, 64)], ids=["sliced", "chunked"])
def test_sliced_and_chunked_columns_with_nulls(sample, library, cuts):
    def holed(column, step):
        return pa.array(column, mask=np.arange(len(column)) % step == 0)

    whole = pa.table(
        {
            "g": holed(sample["g"].astype(str), 5),
            "x": holed(sample["x"], 13),
            "flag": holed(sample["z"] > 0, 17),
            "f": holed(np.where(np.arange(71) % 3, "u", "v"), 19).dictionary_encode(),
            "y": sample["y"],
        }
    )
    pieces = pa.concat_tables(whole[start:end] for start, end in itertools.pairwise(cuts))
    actual = mf.fit("y ~ x + flag + f", library(pieces), by="g")
    expected = mf.fit("y ~ x + flag + f", pd.DataFrame(pieces.to_pydict()), by="g")
    assert actual.terms == ["(Intercept)", "x", "flagTRUE", "fv"]
    assert_array_equal(actual.estimate, expected.estimate)
    assert values(actual.models, "g") == ["10", "7", "9", None]


def test_chunks_with_different_dictionaries_and_string_views():
    chunks = [pa.array(list(text)).dictionary_encode() for text in ("aab", "bba")]
    data = pa.table({"d": pa.chunked_array(chunks), "v": pa.array(list("aabbba"), pa.string_view()), "y": Y})
    for key in ("d", "v"):
        fit = mf.fit("y ~ 1", data, by=key)
        assert fit.models[key].type == data[key].type
        assert values(fit.models, key) == ["a", "b"]
        assert_allclose(fit.estimate[:, 0], [8 / 3, 14 / 3])


def test_strided_and_reversed_pandas_columns():
    data = pd.DataFrame(np.column_stack([np.repeat(X, 2), np.repeat(Y, 2)]), columns=["x", "y"], copy=False)
    assert_allclose(mf.fit("y ~ x", data[::2]).estimate, LINE)
    assert_allclose(mf.fit("y ~ x", data[::-2]).estimate, LINE)


def test_numeric_columns_are_not_copied():
    data = pa.table({"x": np.arange(200_000.0), "y": np.arange(200_000) % 7})
    for frame in (data, pl.from_arrow(data), data.to_pandas()):
        with pd.option_context(*(["mode.copy_on_write", True] if pd.__version__ < "3" else ["display.width", 80])):
            tracemalloc.start()
            mf.fit("y ~ x", frame)
            _, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
        assert peak < 200_000


def test_an_odd_column_matters_only_if_it_is_used(kind):
    data = kind({"x": X, "y": Y, "log": [[1, 2]] * 6})
    assert mf.fit("y ~ log(x)", data).terms == ["(Intercept)", "log(x)"]
    with pytest.raises(mf.InvalidArgument, match='Column "log"'):
        mf.fit("y ~ .", data)


def test_mixed_and_repeated_pandas_columns_are_named():
    with pytest.raises(mf.InvalidArgument, match='Column "x"'):
        mf.fit("y ~ x", pd.DataFrame({"x": [1, 2, 3, 4, 5, "six"], "y": Y}))
    data = pd.DataFrame(np.column_stack([X, Y, X, X]), columns=["x", "y", "z", "z"])
    assert_allclose(mf.fit("y ~ x", data).estimate, LINE)
    with pytest.raises(mf.InvalidArgument, match='two columns named "z"'):
        mf.fit("y ~ z", data)


def test_names_that_need_backquotes_or_are_not_text():
    data = pd.DataFrame({"unit price (€)": X, 2024: Y, "größe.cm": X, "a`\n": X})
    assert_allclose(mf.fit(r"`2024` ~ `a\`\n`", data).estimate, LINE)
    assert_allclose(mf.fit("`2024` ~ `unit price (€)`", data).estimate, LINE)
    assert_allclose(mf.fit("`2024`~größe.cm", data).estimate, LINE)


def test_rows_keep_the_index_and_survive_changes_to_the_frame():
    data = pd.DataFrame({"g": list("ababab"), "x": X, "y": Y}, index=list("uvwxxz"))
    fit = mf.fit("y ~ x", data, by="g")
    data.iloc[0, 2] = 1000.0
    del data["x"]
    del data
    gc.collect()
    assert list(fit.rows.index) == list("uvwxxz")
    assert_allclose(fit.rows["fitted"], [11 / 6, 1, 13 / 3, 3, 41 / 6, 5])
    assert list(fit.coefficients.index) == [0, 1, 2, 3]


def test_a_write_behind_the_frame_is_noticed():
    y = np.array(Y)
    fit = mf.fit("y ~ x", pa.table({"x": X, "y": y}))
    y[0] = 1000
    with pytest.raises(mf.Error, match="rows=True"):
        _ = fit.rows


def test_editing_a_table_leaves_the_result_alone():
    fit = mf.fit("y ~ x", pd.DataFrame({"x": X, "y": Y}))
    fit.coefficients.loc[0, ["estimate", "p_value"]] = 0.0
    assert_allclose(fit.estimate, LINE)
    assert_allclose(fit.rows["fitted"][0], sum(LINE))


def test_a_table_outlives_its_result(kind):
    table = mf.fit("y ~ x", kind({"x": X, "y": Y})).coefficients
    gc.collect()
    mf.fit("x ~ y", kind({"x": X, "y": Y}))
    assert_allclose(values(table, "estimate"), LINE)


def test_dicts_and_record_batches_give_arrow_tables():
    for data in ({"x": X, "y": Y}, pa.record_batch({"x": X, "y": Y})):
        assert_allclose(mf.fit("y ~ x", data).coefficients["estimate"].to_pylist(), LINE)
