"""The other tests turn XLA's optimisations off, to compile sooner. Users have them on."""

import pytest
import sacrebleu

import jaxmt
from jaxmt.data.generated import generate_pairs
from jaxmt.io.writing import write_lines

OPTIMISED = {"JAX_DISABLE_MOST_OPTIMIZATIONS": "0"}


@pytest.mark.slow
def test_optimised_programs_learn_and_score_as_unoptimised_ones_do(command, tmp_path):
    trained = command("run", "--config", "baseline:smoke", "--workdir", tmp_path, **OPTIMISED)
    assert trained.returncode == 0, trained.stderr
    model, source = tmp_path / "baseline-smoke", tmp_path / "source"
    chinese, english = zip(*generate_pairs(30, seed=99), strict=True)
    write_lines(source, chinese)

    rows = command("translate", model, "-i", source, "--nbest", 1, **OPTIMISED).stdout
    _, _, scores, texts = zip(*(row.split("\t") for row in rows.splitlines()), strict=True)

    assert sacrebleu.corpus_bleu(texts, [english]).score > 70
    expected = [best for [best] in jaxmt.load(model).nbest(chinese, 1)]
    assert list(texts) == [each.text for each in expected]
    assert list(map(float, scores)) == pytest.approx([each.score for each in expected], abs=1e-3)
