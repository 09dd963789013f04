import json
import time

import jax
import numpy as np
import pytest
import sacrebleu
from lxml import html

import jaxmt
from jaxmt.errors import UserError
from jaxmt.experiments.assessment import assess, assess_models
from jaxmt.metrics.evaluation import TestSet
from jaxmt.nbest import Hypothesis
from jaxmt.store.checkpoints import checkpoint_steps
from tests.test_format_1 import FOLDER as FORMAT_1

SOURCES = ["我喜欢猫。", "", "他有三本书。"]
REFERENCES = ["I like cats a lot.", "", "He has three books."]
TEST_SET = TestSet("test", [REFERENCES], SOURCES)


def test_an_assessment_holds_the_models_own_translations_and_their_attention(smoke_run):
    translator = jaxmt.load(smoke_run / "model")

    output = assess("x", translator, [TEST_SET], beam=2, facts={"updates": 3})

    assert output.hypotheses == {"test": translator.translate(SOURCES, beam=2)}
    assert list(output.facts) == ["parameters", "updates", "lines/s"]
    assert output.provenance["decoding"]["beam"] == 2
    assert output.provenance.items() >= translator.provenance.items()
    assert len(output.traces) == 2
    for trace in output.traces:
        assert trace.attention.shape == (len(trace.target), len(trace.source))
        np.testing.assert_allclose(trace.attention.sum(axis=1), 1, rtol=1e-4)


@pytest.mark.parametrize(("compiles", "seconds"), [(True, 1), (False, 60)])
def test_speed_is_taken_from_a_pass_that_compiles_nothing(
    smoke_run, monkeypatch, compiles, seconds
):
    translator, clock = jaxmt.load(smoke_run / "model"), [0]

    def first_pass(lines, n, **options):
        clock[0] += 60
        if compiles:
            jax.jit(lambda x: x + 1)(0)
        return [[] for _ in lines]

    def second_pass(lines, n, **options):
        clock[0] += 1
        return lines

    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(translator, "nbest", first_pass)
    monkeypatch.setattr(translator, "search", second_pass)

    assert assess("x", translator, [TEST_SET]).facts["lines/s"] == len(SOURCES) / seconds


def test_the_command_scores_checkpoints_and_draws_their_curve(command, smoke_run, tmp_path):
    source, reference = tmp_path / "test.zh", tmp_path / "test.en"
    best = jaxmt.load(f"{smoke_run}:best").translate(SOURCES)
    source.write_text("\n".join(SOURCES), encoding="utf-8")
    reference.write_text("\n".join(REFERENCES), encoding="utf-8")
    models = [f"--model={smoke_run}:{choice}" for choice in ("best", "all")]

    finished = command(
        "evaluate", *models, "--source", source, "--ref", reference, "--json", "--report", tmp_path
    )

    assert finished.returncode == 0, finished.stderr
    systems = json.loads(finished.stdout)
    choices = ["best", *checkpoint_steps(smoke_run)]
    assert [each["name"] for each in systems] == [f"{smoke_run}:{each}" for each in choices]
    assert systems[0]["chrf"] == pytest.approx(sacrebleu.corpus_chrf(best, [REFERENCES]).score)
    captions = " ".join(html.parse(tmp_path / "report.html").xpath("//img/@alt"))
    assert "BLEU of each checkpoint" in captions
    assert "training loss" in captions


def test_any_system_can_be_assessed():
    class Reversing:
        def nbest(self, lines, n):
            return [[Hypothesis(line[::-1], 0.0)] if line else [] for line in lines]

    output = assess("x", Reversing(), [TEST_SET])

    assert output.hypotheses == {"test": ["。猫欢喜我", "", "。书本三有他"]}


def test_a_model_needs_sources_and_a_curve_needs_checkpoints(tmp_path):
    with pytest.raises(UserError, match="give --source"):
        assess_models([str(FORMAT_1 / "mixed-fusion")], [TestSet("test", [REFERENCES])], jaxmt.load)
    with pytest.raises(UserError, match="has no checkpoints"):
        assess_models([f"{tmp_path}:all"], [TEST_SET], jaxmt.load)
