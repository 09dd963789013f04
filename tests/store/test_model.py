import json
import shutil
from dataclasses import replace

import pytest

from jaxmt.errors import UserError
from jaxmt.inference.translator import Translator
from jaxmt.store.model import Model
from tests import tiny

MODEL = tiny.model(tiny.fused("N-N", "gate", (tiny.LSTM, tiny.DEEP)))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "model"
    MODEL.save(folder)
    return folder


def test_a_moved_folder_is_the_same_model_and_names_no_path(saved, tmp_path):
    moved = shutil.copytree(saved, tmp_path / "别处")
    lines = tiny.lines(tiny.sentences(3))
    assert Translator([Model.load(moved)]).search(lines, 2) == Translator([MODEL]).search(lines, 2)
    files = [path for path in moved.rglob("*") if path.is_file()]
    assert not any(bytes(saved.parent) in path.read_bytes() for path in files)


def edit(path, change):
    values = json.loads(path.read_bytes())
    change(values)
    path.write_text(json.dumps(values))


def cut_short(folder):
    for path in folder.rglob("d/*"):
        path.write_bytes(path.read_bytes()[:20])


def other_weights(folder):
    replace(MODEL, params=tiny.model(MODEL.architecture, seed=1).params).save(folder / "other")
    shutil.rmtree(folder / "weights")
    (folder / "other/weights").rename(folder / "weights")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda m: (m / "model.json").unlink(), "has no model.json"),
        (lambda m: (m / "model.json").write_text("{"), "model.json cannot be read"),
        (lambda m: (m / "model.json").write_text("[]"), "model.json cannot be read"),
        (lambda m: edit(m / "model.json", lambda v: v.update(format=99)), "format 99; upgrade"),
        (
            lambda m: edit(m / "model.json", lambda v: v["architecture"].update(gate_dim=9)),
            "model.json is not as it was saved",
        ),
        (lambda m: shutil.rmtree(m / "source"), "source/pipeline.json is not as"),
        (
            lambda m: edit(m / "target/pipeline.json", lambda v: v["entries"].reverse()),
            "target/pipeline.json is not as",
        ),
        (lambda m: shutil.rmtree(m / "weights"), "weights cannot be read"),
        (cut_short, "weights cannot be read"),
        (other_weights, "other values than were saved"),
    ],
)
def test_damage_to_any_part_is_refused_by_name(saved, tmp_path, damage, message):
    damage(copy := shutil.copytree(saved, tmp_path / "model"))
    with pytest.raises(UserError, match=message):
        Model.load(copy)
