"""The bootstrap's random stream, reimplemented from docs/bootstrap.md alone, and pinned."""

import itertools

import numpy as np
import pyarrow as pa
import pytest

import manyfit as mf

LOW = 2**32 - 1
WORD = 2**64 - 1


def philox(counter, key):
    a, b, c, d = counter
    key0, key1 = key & LOW, key >> 32
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = second >> 32 ^ b ^ key0, second & LOW, first >> 32 ^ d ^ key1, first & LOW
        key0, key1 = key0 + 0x9E3779B9 & LOW, key1 + 0xBB67AE85 & LOW
    return a, b, c, d


def stream_key(seed, text):
    state = 0xCBF29CE484222325
    for byte in seed.to_bytes(8, "little") + text.encode():
        state = (state ^ byte) * 0x100000001B3 & WORD
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & WORD
    state = (state ^ state >> 27) * 0x94D049BB133111EB & WORD
    return state ^ state >> 31


def words(key, node, replicate):
    for block in itertools.count():
        a, b, c, d = philox((block, node, replicate, 0), key)
        yield a | b << 32
        yield c | d << 32


def counts(key, replicate, rows, draws, first_leaf=0):
    if rows <= 256:
        tries = (x for word in words(key, 2 * first_leaf, replicate) for x in word.to_bytes(8, "little"))
        drawn = (x * rows // 256 for x in tries if x * rows % 256 >= 256 % rows)
        return np.bincount(np.fromiter(itertools.islice(drawn, draws), int), minlength=rows).tolist()
    leaves = 1 << ((rows - 1) // 256).bit_length() - 1
    stream = words(key, 2 * (first_leaf + leaves) - 1, replicate)
    remainder, unsettled, left = 256 * leaves, draws, 0
    while unsettled and remainder:
        coins = sum(next(stream) << shift for shift in range(0, unsettled, 64)) % 2**unsettled
        digit, remainder = divmod(2 * remainder, rows)
        left += digit * coins.bit_count()
        unsettled -= coins.bit_count()
    on_the_right = counts(key, replicate, rows - 256 * leaves, draws - left, first_leaf + leaves)
    return counts(key, replicate, 256 * leaves, left, first_leaf) + on_the_right


def replicate_means(y, replicates, **options):
    data = pa.table({"y": y, "g": [7] * len(y)})
    boot = mf.bootstrap("y ~ 1", data, by="g", replicates=replicates, seed=1, keep_replicates=True, **options)
    return boot.replicates["estimate"].to_numpy()


def test_philox_gives_its_authors_known_answers():
    assert philox((0, 0, 0, 0), 0) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    assert philox((LOW,) * 4, WORD) == (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)


@pytest.mark.parametrize("backend", ["cpu", "eigen"])
@pytest.mark.parametrize("rows", [2, 50, 129, 256, 257, 1000, 1024, 6001])
def test_the_documented_stream_is_the_one_in_use(rows, backend):
    y = np.random.default_rng(rows).normal(size=rows)
    expected = [np.dot(counts(stream_key(1, "7\x1f"), replicate, rows, rows), y) / rows for replicate in range(27)]
    np.testing.assert_allclose(replicate_means(y, 27, backend=backend), expected, rtol=0, atol=1e-13)


def test_known_resamples_never_change():
    # The digits of a resample's sum are its counts.
    assert np.rint(8 * replicate_means(10.0 ** np.arange(8), 3)).tolist() == [40001102, 20022011, 2211200]
    assert np.rint(1000 * replicate_means(np.arange(1000.0), 3)).tolist() == [508563, 506221, 493742]


@pytest.mark.parametrize("rows", [3, 129, 257, 700])
def test_a_row_is_drawn_as_often_as_a_binomial_says(rows):
    replicates = 40_000
    for row in (0, rows // 2, rows - 1):
        drawn = rows * replicate_means(1.0 * (np.arange(rows) == row), replicates)
        never = (1 - 1 / rows) ** rows
        assert abs(drawn.mean() - 1) < 4 / replicates**0.5
        assert abs(np.mean(drawn < 0.5) - never) < 4 * (never * (1 - never) / replicates) ** 0.5
