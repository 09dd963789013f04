import html
import re

import numpy as np

from jaxmt.combine.combiner import Combiner
from jaxmt.combine.pool import one_best
from jaxmt.metrics.analysis import agreement_rates
from jaxmt.reports.combination import write_report


def page_for(path, texts):
    outputs = {name: one_best([text]) for name, text in texts.items()}
    combiner = Combiner.untuned(list(outputs))
    [decision] = combiner.decide(outputs)
    write_report(path, combiner, outputs, [decision.nbest[0].text], {1: decision})
    return path.read_text("utf-8")


def test_agreement_is_the_share_of_equal_lines():
    rates = agreement_rates([list("abcd"), list("abxx"), list("bbbb")])
    np.testing.assert_allclose(rates, [[1, 0.5, 0.25], [0.5, 1, 0.25], [0.25, 0.25, 1]])


def test_the_drawing_shows_every_arcs_vote_and_marks_the_chosen_path(tmp_path):
    texts = {"a": "one big dog ran home", "b": "the big cat ran home", "c": "the big dog ran off"}
    page = page_for(tmp_path / "report.html", texts)

    chosen = re.findall(r"<b>(\w+)<sub>(\d+)", page)
    assert chosen == [("the", "67"), ("big", "100"), ("dog", "67"), ("ran", "100"), ("home", "67")]
    assert re.findall(r"<span>(\w+)<sub>33", page) == ["one", "cat", "off"]
    assert page.count(">0.333<") == 3


def test_markup_in_sentences_and_names_stays_text(tmp_path):
    page = page_for(tmp_path / "r.html", {"<script>a": "x <script> y", "b": "x <script> z"})
    assert "<script" not in page
    assert html.escape("<script>a") in page
