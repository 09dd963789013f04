from itertools import combinations_with_replacement, islice, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.config.settings import TrainConfig
from jaxmt.data.batches import Batches
from jaxmt.data.buckets import fit_buckets
from jaxmt.text.vocabulary import EOS, PAD
from tests import tiny

CONFIG = TrainConfig(batch_tokens=60, buckets=3)


def rows(batch):
    """The real pairs of a batch, without padding."""
    sides = (map(tuple, side.tolist()) for side in (batch.sources[0], batch.targets))
    return [
        (s[: s.index(EOS)], t[: t.index(EOS)]) for s, t in zip(*sides, strict=True) if t[0] != PAD
    ]


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(1, 4)), min_size=1), st.integers(1, 3))
def test_buckets_hold_every_pair_once_and_no_nested_shapes_waste_less(lengths, count):
    def work(shapes):
        return sum(min(0.3 * a + b for a, b in shapes if a >= s and b >= t) for s, t in lengths)

    source, target = np.array(lengths).T
    buckets = fit_buckets(source, target, count)

    assert len(buckets) <= count
    assert sorted(np.concatenate([b.members for b in buckets])) == list(range(len(lengths)))
    for longest_source, longest_target, members in buckets:
        assert (source[members].max(), target[members].max()) == (longest_source, longest_target)
    rising = list(combinations_with_replacement(range(1, 5), count))
    chains = [
        (a, b)
        for a, b in product(rising, rising)
        if a[-1] >= source.max() and b[-1] >= target.max()
    ]
    least = min(work(list(zip(*chain, strict=True))) for chain in chains)
    assert work([bucket[:2] for bucket in buckets]) <= least + 1e-9


def test_a_long_tail_of_lengths_still_fits_a_few_buckets():
    lengths = np.random.default_rng(0).lognormal(3, 0.7, (2, 20_000)).astype(int) + 1
    buckets = fit_buckets(*lengths, count=5)
    assert len(buckets) == 5
    assert sum(len(bucket.members) for bucket in buckets) == 20_000


def test_each_epoch_has_every_usable_pair_once_within_the_budget_in_a_new_order():
    pairs = tiny.pairs(200)
    pairs = type(pairs)(pairs.sources, pairs.target, pairs.usable[10:])
    batches = Batches(pairs, CONFIG)
    stream = batches.starting_at(0)
    first, second = (list(islice(stream, batches.per_epoch)) for _ in range(2))

    expected = sorted((tuple(ids), tuple(ids[::-1])) for ids in tiny.sentences(200)[10:])
    for epoch in first, second:
        assert sorted(pair for batch in epoch for pair in rows(batch)) == expected
        assert max(batch.targets.size for batch in epoch) <= 60
    assert list(map(rows, first)) != list(map(rows, second))


@pytest.mark.parametrize(("start", "devices"), [(31, 1), (0, 3)])
def test_a_steps_pairs_and_seeds_depend_on_neither_the_start_nor_the_devices(start, devices):
    expected = list(islice(Batches(tiny.pairs(200), CONFIG).starting_at(0), start, 60))
    others = Batches(tiny.pairs(200), CONFIG, devices).starting_at(start)
    for batch, other in zip(expected, others, strict=False):
        assert rows(batch) == rows(other)
        assert len(other.seeds) % devices == 0
        np.testing.assert_array_equal(batch.seeds, other.seeds[: len(batch.seeds)])
