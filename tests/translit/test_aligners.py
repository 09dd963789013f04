import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.translit import pivot
from jaxmt.translit.hmm import smallest_units
from jaxmt.translit.pairs import TrainingPairs
from jaxmt.translit.phonemes import phonemes


def joined(alignment):
    return tuple(map("".join, zip(*alignment, strict=True)))


@pytest.mark.parametrize(
    ("character", "sounds"),
    [
        ("史", "sh ih"),
        ("密", "m i"),
        ("良", "l i a ng"),
        ("尔", "er"),
        ("沃", "u o"),
        ("什", "sh ih"),
    ],
)
def test_characters_have_the_phonemes_of_their_pinyin(character, sounds):
    assert phonemes(character) == sounds.split()


def test_smith_aligns_as_the_paper_shows_and_x_takes_two_characters(pairs):
    training = TrainingPairs(
        [("SMITH", "史密斯"), ("Max", "马克斯"), *pairs], [], from_chinese=False
    )
    assert training.alignments[:2] == [
        [("s", "史"), ("mi", "密"), ("th", "斯")],
        [("ma", "马"), ("x", "克斯")],
    ]


def test_a_pair_that_cannot_be_aligned_is_skipped_and_never_cut_short(pairs):
    odd = [("X", "艾克斯"), ("Kimberlystanbrook", "金"), ("R2D2", "阿图"), ("Ta" * 40, "塔" * 40)]
    training = TrainingPairs([*odd, *pairs], [], from_chinese=False)
    assert training.skipped == odd
    assert [*map(joined, training.alignments)] == [(name.lower(), han) for name, han in pairs]


def test_names_of_several_parts_teach_each_part():
    training = TrainingPairs(
        [("約翰·史密斯", "John Smith"), ("德隆", "De Lon")], [], from_chinese=True
    )
    assert training.pairs == [("约翰", "john"), ("史密斯", "smith"), ("德隆", "delon")]


def test_em_sums_over_every_alignment_and_never_loses_likelihood():
    spans, start = pivot._spans(np.array([*map(ord, " smith")]))
    corpus = pivot.FlatPairs(np.array([20, 2, 24]), np.array([0, 3]), spans, np.array([0, 6]))

    rounds = list(pivot.train(corpus, start))

    for emissions, [likelihood] in rounds:
        total = 0
        for lengths in itertools.product(range(pivot.MAX_LETTERS + 1), repeat=3):
            if sum(lengths) == 5:
                total += emissions[spans[np.cumsum(lengths), lengths], corpus.sounds].prod()
        assert likelihood == pytest.approx(total, rel=1e-4)
    assert np.diff([each.likelihoods[0] for each in rounds[1:]]).min() > -1e-5


@given(st.lists(st.integers(-1, 3), min_size=1, max_size=8))
def test_units_cover_the_pair_and_cut_no_link(links):
    pair = "abcdefgh"[: len(links)], "一二三四"
    units = smallest_units(pair, links)
    assert joined(units) == pair
    assert all(letters and characters for letters, characters in units)
    for letter, link in zip(pair[0], links, strict=True):
        assert link < 0 or any(letter in left and pair[1][link] in right for left, right in units)


def test_the_hmm_mostly_finds_the_units_that_names_were_made_of(training):
    same = [a == b for a, b in zip(training.alignments, training.hmm_alignments, strict=True)]
    assert np.mean(same) > 0.6
