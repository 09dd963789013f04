import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics.lib_ter import translation_edit_rate

from jaxmt.combine.align import ALIGNERS, hmm
from jaxmt.combine.align.links import UNLINKED, HypothesisGroup, word_pairs
from jaxmt.combine.network import SKIP, build_network
from jaxmt.metrics.ter import ter
from tests.combine.noisy import corrupt, sentences

WORDS = st.sampled_from(["a", "b", "c", "cat", "cats", "The", "the", ",", "史", "斯"])
SEQUENCES = st.lists(WORDS, min_size=1, max_size=12).map(tuple)
every_aligner = pytest.mark.parametrize("align", ALIGNERS.values(), ids=list(ALIGNERS))


def aligned(aligner, backbone, hypotheses):
    group = HypothesisGroup(backbone, hypotheses)
    return aligner.align(group, aligner.learn([group]) if aligner.learn else {})


def links_of(align, backbone, hypothesis):
    [links] = aligned(align, tuple(backbone.split()), [tuple(hypothesis.split())])
    return links.tolist()


@every_aligner
@given(hypotheses=st.lists(SEQUENCES, min_size=1, max_size=5))
def test_every_hypothesis_is_read_off_the_network_in_its_aligned_order(align, hypotheses):
    links = aligned(align, hypotheses[0], hypotheses)

    network = build_network(hypotheses, links)

    for tokens, positions, row in zip(hypotheses, links, network.rows, strict=True):
        linked = [p for p in positions if p != UNLINKED]
        assert len(linked) == len(set(linked))
        # An unlinked token travels with the nearest linked token on its left.
        anchors = itertools.accumulate(positions, lambda left, p: left if p == UNLINKED else p)
        in_order = [t for _, t in sorted(zip(anchors, tokens, strict=True), key=lambda x: x[0])]
        assert [token for token in row if token != SKIP] == in_order
    for slot in network.slots([1 / len(hypotheses)] * len(hypotheses)):
        assert sum(slot.values()) == pytest.approx(1)


@every_aligner
@given(tokens=SEQUENCES)
def test_a_backbone_aligns_to_itself_in_order(align, tokens):
    [links] = aligned(align, tokens, [tokens])
    assert links.tolist() == list(range(len(tokens)))


@every_aligner
def test_a_moved_phrase_is_linked_across_the_sentence(align):
    links = links_of(align, "we met in Suzhou last year", "Last year we met in Suzhou")
    assert links == [4, 5, 0, 1, 2, 3]


@pytest.mark.parametrize("name", ["hmm", "cla", "ihmm"])
def test_han_characters_link_to_their_homophones(name):
    assert links_of(ALIGNERS[name], "阿 斯 特", "阿 思 科 特") == [0, 1, UNLINKED, 2]


@pytest.mark.parametrize("name", ["hmm", "cla"])
def test_words_that_replace_each_other_are_learnt(name):
    lines = [
        (tuple(f"w{i} {a} v{i}".split()), tuple(f"w{i} {b} v{i}".split()))
        for i in range(40)
        for a, b in [("big", "large") if i % 2 else ("cat", "puss")]
    ]

    lexicon = ALIGNERS[name].learn([HypothesisGroup(a, [b]) for a, b in lines])

    assert lexicon["big"]["large"] > 0.5
    assert "puss" not in lexicon["big"]


def test_equal_insertions_share_a_slot():
    hypotheses = [("a", "z"), ("a", "x", "y", "z"), ("a", "y", "z")]
    links = [np.array(each) for each in ([0, 1], [0, -1, -1, 1], [0, -1, 1])]
    slots = build_network(hypotheses, links).slots([1, 1, 1])
    assert slots == [{"a": 3}, {SKIP: 2, "x": 1}, {SKIP: 1, "y": 2}, {"z": 3}]


def assert_ter_is_sacrebleus(words, backbone):
    expected, _ = translation_edit_rate([*map(str, words)], [*map(str, backbone)])
    assert ter(np.array(words, int), np.array(backbone, int))[0] == expected


@given(*[st.lists(st.integers(0, 5), max_size=16)] * 2)
def test_ter_counts_the_edits_that_sacrebleu_does(words, backbone):
    assert_ter_is_sacrebleus(words, backbone)


@pytest.mark.parametrize(
    ("length", "size", "kinds"), [(70, 60, 40), (40, 40, 3), (2, 130, 9), (90, 5, 9)]
)
def test_ter_keeps_sacrebleus_limits_on_long_lines(length, size, kinds):
    rng = random.Random(0)
    assert_ter_is_sacrebleus(*(rng.choices(range(kinds), k=k) for k in (length, size)))


def test_ter_agrees_with_sacrebleu_on_real_output(outside_data):
    folder = outside_data / "data/wmt22/dev/systems"
    files = [(folder / name).read_text("utf-8").split("\n") for name in ("DLUT.en", "Online-B.en")]
    for pair in itertools.islice(zip(*files, strict=True), 100):
        group = HypothesisGroup(tuple(pair[0].split()), [tuple(pair[1].split())])
        assert_ter_is_sacrebleus(group.hypotheses[0], group.backbone)


@pytest.mark.parametrize("seed", range(4))
def test_the_likelihood_never_falls_within_either_stage_of_em(seed, monkeypatch):
    monkeypatch.setattr(hmm, "HMM_ROUNDS", 6)
    truth = sentences(30, seed)
    lines = zip(*(corrupt(truth, 0.4, seed + k) for k in range(4)), strict=True)
    tokens = [[tuple(text.split()) for text in line] for line in lines]

    groups = [HypothesisGroup(t[0], t) for t in tokens]

    history = [each.log_likelihood for each in hmm.train(groups, word_pairs(groups))]

    for stage in np.split(history, [hmm.MODEL_1_ROUNDS]):
        assert np.diff(stage).min() > -1e-8
        assert stage[-1] > stage[0]


def test_the_hmms_likelihood_counts_and_best_path_are_those_of_brute_force():
    rng = np.random.default_rng(0)
    size, words = 10, np.array([0, 1, 2])  # wider than REACH, so far jumps count
    emission, null = rng.random((3, size)) ** 4, rng.random(3)

    def weight(source, to):
        return hmm.JUMPS[to - source + hmm.REACH if abs(to - source) <= hmm.REACH else -1]

    paths = {}
    for path in itertools.product(range(-1, size), repeat=3):
        p, state = 1.0, -1
        for word, to in enumerate(path):
            if to == UNLINKED:
                p *= hmm.NULL * null[word]
            else:
                jump = weight(state, to) / sum(weight(state, i) for i in range(size))
                p, state = p * (1 - hmm.NULL) * jump * emission[word, to], to
        paths[path] = p
    total = sum(paths.values())
    expected = [
        [sum(p for path, p in paths.items() if path[j] == i) / total for i in range(size)]
        for j in range(3)
    ]

    counts = np.zeros((3, size))
    assert hmm.forward_backward(words, emission, null, hmm.JUMPS, counts) == pytest.approx(
        np.log(total)
    )
    np.testing.assert_allclose(counts, expected, atol=1e-12)
    assert tuple(hmm._one_to_one(words, emission, null, hmm.JUMPS)) == max(paths, key=paths.get)
