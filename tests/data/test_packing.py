from itertools import islice

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.config.settings import TrainConfig
from jaxmt.data.batches import Batches
from jaxmt.data.packing import fit_rows
from jaxmt.text.vocabulary import EOS, PAD
from tests import tiny

CONFIG = TrainConfig(batch_tokens=100, pack=True)
LENGTH = st.integers(1, 12) | st.integers(1, 300)


def sentences_of(row):
    ends = np.flatnonzero(row == EOS)
    assert (row[ends.max(initial=-1) + 1 :] == PAD).all()
    return [part[:-1].tolist() for part in np.split(row, ends + 1)[:-1]]


@given(st.lists(st.tuples(LENGTH, LENGTH), min_size=1), st.integers(1, 3))
def test_rows_hold_every_pair_once_and_none_overflows(lengths, count):
    source, target = np.array(lengths).T
    buckets = fit_rows(source, target, count)

    assert len(buckets) <= min(count, 2)
    held = np.concatenate([each.members[each.members >= 0] for each in buckets])
    assert sorted(held) == list(range(len(lengths)))
    for source_room, target_room, rows in buckets:
        for row in rows:
            assert source[row[row >= 0]].sum() <= source_room
            assert 0 < target[row[row >= 0]].sum() <= target_room


def test_rows_of_sentence_lengths_are_nearly_full_and_a_few_long_pairs_do_not_widen_them():
    random = np.random.default_rng(0)
    source = np.ceil(random.lognormal(2.2, 0.4, 5000)).astype(int)
    target = np.ceil(source * random.uniform(0.9, 1.5, 5000)).astype(int)
    source[:3] = 200
    common, _ = fit_rows(source, target, 5)

    assert common.source_length < 40
    real = target[common.members[common.members >= 0]].sum()
    assert real > 0.92 * common.target_length * len(common.members)


@pytest.mark.parametrize("right_to_left", [False, True])
def test_an_epoch_of_packed_batches_has_each_pair_once_with_its_sides_in_step(right_to_left):
    pairs = tiny.pairs(60).in_direction(right_to_left)
    hosts = [Batches(pairs, CONFIG, 1, host, 2) for host in range(2)]
    found = [
        pair
        for batches in hosts
        for batch in islice(batches.starting_at(0), batches.per_epoch)
        for rows in zip(batch.sources[0], batch.targets, strict=True)
        for pair in zip(*map(sentences_of, rows), strict=True)
    ]
    assert sorted(found) == sorted((pairs.sources[0][at], pairs.target[at]) for at in range(60))


def test_a_packed_row_has_the_loss_of_its_pairs_apart():
    model, pairs = tiny.model(tiny.TRANSFORMER), tiny.pairs(9)
    network = model.network().bind({"params": jax.device_put(model.params)})
    loss = jax.jit(lambda batch: network.cross_entropy(batch.sources, batch.targets, 0.1))
    [packed] = Batches(pairs, CONFIG).examples()
    [apart] = Batches(pairs, TrainConfig(buckets=1)).examples()

    assert len(packed.targets) < len(apart.targets)
    np.testing.assert_allclose(loss(packed), loss(apart), rtol=1e-5)
