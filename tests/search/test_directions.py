"""A right-to-left model is a left-to-right one that sees both sides back to front."""

from dataclasses import replace

import numpy as np
import pytest

from jaxmt.config.settings import FusionConfig, TrainConfig
from jaxmt.data.sequences import Pairs, Sequences
from jaxmt.errors import UserError
from jaxmt.inference.translator import Translator
from jaxmt.store.model import Model
from jaxmt.text.vocabulary import EOS
from jaxmt.training.fusing import fuse
from jaxmt.training.trainer import Trainer
from tests import tiny
from tests.models import reference

SOURCES, TARGETS = tiny.sentences(5, seed=1), tiny.sentences(5, seed=2)
LINES = tiny.lines(SOURCES)


def right_to_left(model):
    return replace(model, right_to_left=True)


def backwards(lists):
    return [ids[::-1] for ids in lists]


def log_prob(model, source, target):
    if model.right_to_left:
        source, target = source[::-1], target[::-1]
    rows = reference.log_probs(model, source, target)
    return sum(row[token] for row, token in zip(rows, [*target, EOS], strict=True))


def test_search_and_attention_come_out_in_reading_order(tmp_path):
    model = tiny.model()
    right_to_left(model).save(tmp_path / "model")

    got = Translator([Model.load(tmp_path / "model")]).search(LINES, 3, attention=True)

    mirrored = Translator([model]).search(tiny.lines(backwards(SOURCES)), 3, attention=True)
    for ours, theirs in zip(got, mirrored, strict=True):
        assert [(text.split(), score) for text, score in ours.candidates] == [
            (text.split()[::-1], score) for text, score in theirs.candidates
        ]
        seen, expected = ours.traces[0].attention, theirs.traces[0].attention
        np.testing.assert_array_equal(seen[:-1, :-1], expected[:-1, :-1][::-1, ::-1])
        assert seen[-1, -1] == expected[-1, -1]


@pytest.mark.parametrize("architecture", [tiny.SUTSKEVER, tiny.TRANSFORMER])
def test_joint_search_ranks_both_lists_by_the_mean_of_both_scores(architecture):
    models = [tiny.model(architecture), right_to_left(tiny.model(architecture, seed=1))]
    both, encode = Translator(models, weights=[3, 1]), models[0].target.encode

    def joint(source, target):
        return np.average([log_prob(each, source, target) for each in models], weights=[3, 1])

    lists = [Translator([each]).nbest(LINES, 3, beam=3) for each in models]
    for source, got, *own in zip(SOURCES, both.nbest(LINES, 3, beam=3), *lists, strict=True):
        union = {text: encode([text])[0] for each in own for text, _ in each}
        scores = {text: joint(source, ids) / (len(ids) + 1) for text, ids in union.items()}
        assert len(union) > 3
        assert [text for text, _ in got] == sorted(scores, key=scores.get, reverse=True)[:3]
        assert [score for _, score in got] == pytest.approx([scores[t] for t, _ in got], abs=1e-4)
    expected = list(map(joint, SOURCES, TARGETS))
    assert both.score(LINES, tiny.lines(TARGETS)) == pytest.approx(expected, abs=1e-3)


def test_training_right_to_left_is_training_on_mirrored_pairs():
    def trained(model, sources, targets):
        pairs = Pairs((Sequences.of(sources),), Sequences.of(targets), np.arange(len(sources)))
        trainer = Trainer(model, pairs, TrainConfig(buckets=1))
        trainer.advance(2)
        return trainer.checkpoint().model

    ours = trained(right_to_left(tiny.model()), SOURCES, TARGETS)
    mirrored = trained(tiny.model(), backwards(SOURCES), backwards(TARGETS))

    assert ours.digest == right_to_left(mirrored).digest != mirrored.digest
    assert ours.digest != right_to_left(trained(tiny.model(), SOURCES, TARGETS)).digest


def test_opposite_directions_neither_fuse_nor_sample():
    models = [tiny.model(), right_to_left(tiny.model())]
    with pytest.raises(UserError, match="cannot be fused"):
        fuse(models, FusionConfig(), tiny.pairs(5))
    with pytest.raises(UserError, match="cannot sample"):
        Translator(models).translate(LINES, temperature=1)
