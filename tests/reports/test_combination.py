import html
import re

import numpy as np

from jaxmt.combine.combiner import Combiner
from jaxmt.combine.pool import one_best
from jaxmt.metrics.analysis import agreement_rates
from jaxmt.reports.combination import write_report
from tests.combine.noisy import corrupt, sentences


def page_for(path, texts, lines=1):
    outputs = {name: one_best([text] * lines) for name, text in texts.items()}
    combiner = Combiner.untuned(list(outputs))
    decisions = dict(enumerate(combiner.decide(outputs, 1, range(lines)), 1))
    write_report(path, combiner, outputs, combiner.combine(outputs), decisions)
    return path.read_text("utf-8")


def test_agreement_is_the_share_of_equal_lines():
    rates = agreement_rates([list("abcd"), list("abxx"), list("bbbb")])
    np.testing.assert_allclose(rates, [[1, 0.5, 0.25], [0.5, 1, 0.25], [0.25, 0.25, 1]])


def test_the_drawing_shows_every_arcs_vote_and_marks_the_chosen_path(tmp_path):
    texts = {"a": "one big dog ran home", "b": "the big cat ran home", "c": "the big dog ran off"}
    page = page_for(tmp_path / "report.html", texts)

    assert re.findall(r"<b>(\w+)<small>(\d+)% · ([^<]*)", page) == [
        ("the", "67", "2 3"),
        ("big", "100", "all"),
        ("dog", "67", "1 3"),
        ("ran", "100", "all"),
        ("home", "67", "1 2"),
    ]
    assert re.findall(r"<span>(\w+)<small>33% · (\d)", page) == [
        ("one", "1"),
        ("cat", "2"),
        ("off", "3"),
    ]
    assert page.count(">0.333<") == 3
    assert " beat " not in page


def test_a_word_that_wins_against_the_vote_has_its_reason(tmp_path):
    ends = ["p q x r s", "p q x r s", "a b y c d", "e f y g h", "i j y k l"]
    page = page_for(tmp_path / "report.html", {f"s{i}": text for i, text in enumerate(ends)})
    assert "“x” (40%) beat “y” (60%): it forms likelier phrases" in page


def test_the_page_stays_under_a_megabyte(tmp_path):
    [line] = sentences(1, 0, lengths=(60, 60))
    texts = {name: corrupt([line], 0.3, name)[0] for name in "abcdefghijkl"}

    page = page_for(tmp_path / "report.html", texts, lines=100)

    assert 900_000 < len(page.encode()) < 1_000_000
    assert f"{page.count('<details')} of the lines are here" in page


def test_markup_in_sentences_and_names_stays_text(tmp_path):
    page = page_for(tmp_path / "r.html", {"<script>a": "x <script> y", "b": "x <script> z"})
    assert "<script" not in page
    assert html.escape("<script>a") in page
