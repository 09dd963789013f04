import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.errors import UserError
from jaxmt.metrics.scores import MAX_TER_WORDS, TOKENIZERS, Bleu, Chrf, Ter, bleu, chrf

PIECES = [*"aaab  ", "A ", "b ", *".,3-\t\u3000\xa0我们。😀İ", "&amp;", "<skipped>", "-\n"]
LINE = st.lists(st.sampled_from(PIECES), max_size=16).map("".join)


@st.composite
def corpora(draw):
    """Hypotheses and references, the first line long enough for every order of n-gram."""
    count = draw(st.integers(0, 4))
    lines = st.lists(LINE, min_size=count, max_size=count)
    references = draw(st.lists(lines, min_size=1, max_size=3))
    return [draw(LINE), *draw(lines)], [["a b a a b", *each] for each in references]


def without_blanks(hypotheses, references):
    """The corpus as sacrebleu takes missing references: None, and no line that has only those."""
    rows = [
        [text if text.strip() else None for text in row] for row in zip(*references, strict=True)
    ]
    kept = [(text, row) for text, row in zip(hypotheses, rows, strict=True) if any(row)]
    return [text for text, _ in kept], [*zip(*(row for _, row in kept), strict=True)]


@pytest.mark.parametrize("tokenize", TOKENIZERS)
@given(corpora(), st.booleans(), st.booleans(), st.integers(1, 4))
def test_bleu_equals_sacrebleus(tokenize, corpus, lowercase, smooth, order):
    hypotheses, references = corpus
    peer = sacrebleu.BLEU(
        lowercase,
        tokenize=tokenize,
        smooth_method="exp" if smooth else "none",
        max_ngram_order=order,
    )
    expected = peer.corpus_score(*without_blanks(*corpus))

    metric = Bleu(references, lowercase=lowercase, tokenize=tokenize, smooth=smooth)
    total = metric.statistics(hypotheses).sum(axis=0)

    assert [*total[: 2 + order]] == [expected.sys_len, expected.ref_len, *expected.counts]
    assert metric.score(total, order) == pytest.approx(expected.score)
    assert metric.signature == str(peer.get_signature())


@given(corpora())
def test_scores_of_single_lines_equal_sacrebleus(corpus):
    hypotheses, references = corpus
    rows = [[*filter(str.strip, row)] for row in zip(*references, strict=True)]
    lines = [(text, row) if row else ("", [""]) for text, row in zip(hypotheses, rows, strict=True)]
    bleus = (sacrebleu.sentence_bleu(*line) for line in lines)

    np.testing.assert_array_equal(
        Bleu(references, tokenize="13a").statistics(hypotheses)[:, :2],
        [[each.sys_len, each.ref_len] for each in bleus],
    )
    np.testing.assert_allclose(
        Chrf.score(Chrf(references).statistics(hypotheses)),
        [sacrebleu.sentence_chrf(*line).score for line in lines],
    )


@given(corpora())
def test_chrf_and_ter_equal_sacrebleus(corpus):
    hypotheses, references = corpus
    ter = Ter(references)
    chinese = "asian:yes" in ter.signature
    peer = sacrebleu.TER(normalized=chinese, asian_support=chinese)

    assert chrf(*corpus) == pytest.approx(sacrebleu.corpus_chrf(*without_blanks(*corpus)).score)
    assert ter.score(ter.statistics(hypotheses).sum(axis=0)) == pytest.approx(
        peer.corpus_score(*without_blanks(*corpus)).score
    )


@pytest.mark.parametrize("lines", [["我喜欢学习中文。", "", "再见"], ["你好"], ["Smith", "Jones"]])
def test_a_copy_of_the_reference_scores_100(lines):
    assert bleu(lines, [lines]) == chrf(lines, [lines]) == 100


def test_chinese_is_scored_by_characters():
    hypotheses, references = ["我喜欢学习英文"], [["我喜欢学习中文"]]
    ter = Ter(references)

    assert bleu(hypotheses, references) == pytest.approx(
        100 * (6 / 7 * 4 / 6 * 3 / 5 * 2 / 4) ** 0.25
    )
    assert ter.score(ter.statistics(hypotheses)[0]) == pytest.approx(100 / 7)


@pytest.mark.parametrize("score", [bleu, chrf])
@pytest.mark.parametrize(
    ("hypotheses", "references", "cause"),
    [
        (["a", "b"], [["a", "b", "c"]], "2 lines but the references have 3"),
        (["a", "b", "c"], [["a"], ["b"], ["c"]], "not one for each line"),
        (["a", "b"], [["a", "x"], ["b"]], "differ in length"),
        (["a", "b"], ["ab", "cd"], "one list of lines for each reference file"),
        (["a"], [[["a"]]], "one list of lines for each reference file"),
        (["a"], [], "one list of lines for each reference file"),
        ("ab", [["a", "b"]], "must be a list of lines"),
        ([["a"], ["b"]], [["a", "b"]], "must be a list of lines"),
        ([], [[]], "no text"),
        (["a"], [[" "]], "no text"),
    ],
)
def test_misshapen_input_is_refused(score, hypotheses, references, cause):
    with pytest.raises(UserError, match=cause):
        score(hypotheses, references)


def test_ter_refuses_a_line_over_its_limit():
    with pytest.raises(UserError, match="Line 2"):
        Ter([["a", "b"]]).statistics(["a", "b " * (MAX_TER_WORDS + 1)])
