import shutil

import pytest

import jaxmt
from jaxmt.config.loading import load_config
from jaxmt.data.generated import generate_pairs
from jaxmt.errors import UserError
from jaxmt.experiments.runner import run_experiment
from jaxmt.io.writing import write_lines


def distil(workdir, *assignments):
    return run_experiment(*load_config("distill:smoke", assignments), workdir)


@pytest.mark.slow
def test_a_student_learns_the_default_fusions_translations_and_is_exported(smoke_run, tmp_path):
    workdir = shutil.copytree(smoke_run.parent, tmp_path / "runs", symlinks=True)
    fusions = sorted(workdir.glob("stages/fuse-*"))
    write_lines(text := tmp_path / "more.zh", [pair[0] for pair in generate_pairs(200, seed=7)])

    evaluation, _, folder, *_ = distil(workdir, f"distill.text={text}")

    assert sorted(workdir.glob("stages/fuse-*")) == fusions
    assert len(list(workdir.glob("stages/translate-*"))) == 2
    facts = {each.system.name: each.system.facts for each in evaluation.results}
    assert [*facts] == ["teacher", "student without a teacher", "student", "student, exported"]
    assert all(each["lines/s"] > 0 for each in facts.values())
    assert facts["student, exported"]["MB"] < facts["student"]["MB"] < facts["teacher"]["MB"]
    control, student = (facts[name]["updates"] for name in [*facts][1:3])
    assert control == pytest.approx(student, rel=0.05)
    assert evaluation["student, exported"].average["bleu"].value > 70
    export, sources = jaxmt.load(folder / "export"), evaluation.test_sets[0].sources
    assert export.decode_config().beam == 1
    assert export.translate(sources) == evaluation["student, exported"].system.hypotheses["test"]

    with pytest.raises(UserError, match="cannot teach, since it does not translate en into zh"):
        distil(workdir, f"distill.teacher={folder}/export", "data.source=en", "data.target=zh")


@pytest.mark.parametrize(
    "assignment, message",
    [("back_translation.text=a.en", "set distill.text"), ("train.init_from=a", "new Transformer")],
)
def test_a_setting_that_a_student_cannot_use_is_refused(assignment, message):
    with pytest.raises(UserError, match=message):
        load_config("distill", [assignment])
