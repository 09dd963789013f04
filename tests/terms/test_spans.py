from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.terms import sentences
from jaxmt.terms.sentences import split_sentences, split_to_fit
from jaxmt.terms.spans import protect, protect_pair, restore
from jaxmt.terms.tags import attending_rows
from jaxmt.text.vocabulary import PLACEHOLDERS

A, B, C = PLACEHOLDERS[:3]
SPANS = [
    "https://example.com/a?b=1",
    "010-12345678",
    "A12345",
    "10000km",
    "１２３４５６",
    "{name}",
    "%d",
    "li@example.com",
    "<br/>",
    "😀",
    A,
]


@pytest.mark.parametrize("span", SPANS)
@pytest.mark.parametrize("frame", ["请看{}。", "See {}.", "（{}）"])
def test_a_span_is_hidden_whole_and_comes_back(span, frame):
    assert protect(frame.format(span)) == (frame.format(A), [span])
    assert restore(frame.format(A), [span]) == frame.format(span)


@pytest.mark.parametrize("text", ["In 1939, 3.5% did.", "a < b > c", "50%discount", "1,000 yuan"])
def test_ordinary_text_is_left_for_the_model(text):
    assert protect(text) == (text, [])


@given(st.lists(st.sampled_from([*PLACEHOLDERS[:5], " ", "word", "。"])), st.integers(0, 4))
def test_whatever_a_model_writes_each_span_comes_out_once_and_no_placeholder_does(pieces, count):
    spans = SPANS[:count]
    text = restore("".join(pieces), spans)
    assert [text.count(span) for span in spans] == [1] * count
    assert sorted(protect(text)[1]) == sorted(spans)


def test_tags_close_up_on_the_words_that_they_wrap():
    assert restore(f"Press {A} Save {B} now.", ["<b>", "</b>"]) == "Press <b>Save</b> now."
    assert restore(f"{A}{B}{C}", ["<b>", "{name}", "</b>"]) == "<b>{name}</b>"


@given(st.permutations(PLACEHOLDERS[:6]))
def test_tags_come_out_well_formed_in_whatever_order_a_model_writes_them(marks):
    text = restore(" word ".join(marks), ["<a>", "<b>", "</b>", "</a>", "<i>", "</i>"])
    assert sorted(each.tag for each in ElementTree.fromstring(f"<p>{text}</p>").iter()) == [*"abip"]


def test_pairs_of_tags_may_change_places():
    text = restore(f"{C}x{PLACEHOLDERS[3]}of{A}y{B}", ["<a>", "</a>", "<b>", "</b>"])
    assert text == "<b>x</b> of <a>y</a>"


def test_a_training_pair_hides_only_what_its_target_copies():
    pair = protect_pair("用{a}把100000元给{b}", "Give {b} 100,000 yuan with {a}")
    assert pair == (f"用{A}把100000元给{C}", f"Give {C} 100,000 yuan with {A}")


@pytest.mark.parametrize(
    "parts",
    [
        ["它重3.5公斤。", "真的吗？！", "是的"],
        ["他说：“好。走吧。”然后走了。", "见https://example.com/a?b=1吧。"],
        ["Mr. Li met J. Smith in the U.S. Army. ", "It cost $3.5 million! ", "Why?"],
        ["……"],
        ["<p>好。</p>", "<p>Go <b>on.</b></p>", "<p>Stop.</p>"],
    ],
)
def test_lines_split_at_sentence_ends_only(parts):
    assert split_sentences("".join(parts)) == parts


@given(
    st.lists(st.sampled_from(["好", "word ", "。", "，", "{name}", "“", "”"])), st.integers(6, 30)
)
def test_cutting_loses_nothing_fits_the_limit_and_keeps_spans_whole(parts, limit):
    line = "".join(parts)

    def fits(text):
        return len(protect(text)[0]) <= limit

    pieces = [piece for text in split_sentences(line) for piece in split_to_fit(text, fits)]
    assert "".join(pieces) == line
    assert all(map(fits, pieces))
    assert sum(piece.count("{name}") for piece in pieces) == parts.count("{name}")


def test_splitting_never_searches_a_stretch_of_marks_twice(monkeypatch):
    starts, word = [], sentences._WORD
    counting = SimpleNamespace(search=lambda text, *at: starts.append(at) or word.search(text, *at))
    monkeypatch.setattr(sentences, "_WORD", counting)
    assert split_sentences("！ " * 1000 + "好。走") == ["！ " * 1000 + "好。", "走"]
    assert len(starts) == 2


@given(st.lists(st.integers(0, 8), min_size=1, max_size=8))
def test_the_attending_rows_are_the_run_that_most_exceeds_half_the_peak(shares):
    def gain(first, last):
        return sum(share - max(shares) / 2 for share in shares[first : last + 1])

    runs = [(first, last) for last in range(len(shares)) for first in range(last + 1)]
    assert attending_rows(np.array(shares)) in runs
    assert gain(*attending_rows(np.array(shares))) == max(gain(*run) for run in runs)
