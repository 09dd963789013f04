"""The tutorial's files are written and its commands run, the sweep at a small size."""

import json
import re
import shlex
import shutil

import pytest

from tests.conftest import ROOT
from tests.installing import install

PAGE = (ROOT / "docs/tutorial-fusion.md").read_text("utf-8")
SHORT = "--set train.max_steps=20 --set fusion.train.max_steps=5"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.S)


@pytest.mark.slow
def test_the_tutorial_leads_from_an_idea_to_a_table_with_its_control(
    smoke_run, command, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name in (smoke_run / ".stages.txt").read_text().split():  # the members, to save time
        shutil.copytree(smoke_run.parent / "stages" / name, tmp_path / "runs/stages" / name)
    (tmp_path / "my-fusion").mkdir()
    paths = re.findall(r"`(my-fusion/[\w.]+)`", PAGE)
    for path, text in zip(paths, blocks("python") + blocks("toml"), strict=True):
        (tmp_path / path).write_text(text, "utf-8")
    pip, *lines = "".join(blocks("sh")).splitlines()
    install(tmp_path / pip.removeprefix("pip install --editable "), monkeypatch)

    def follow(line):
        if "--sweep" in line:
            line = f"{line} {SHORT}".replace("nn_gate", "nn_gate:smoke").replace("1,2,3", "1,2")
        piped, _, words = line.rpartition("jaxmt ")
        result = command(*shlex.split(words), stdin=piped.removeprefix("echo ").strip(" |"))
        assert result.returncode == 0, result.stderr
        return result.stdout

    dry, trained, translated, swept, cleaned = map(follow, lines)

    assert re.search(r"reuse +train +member 1.*build +fuse +N-N pooling", dry, re.S)
    assert "N-N pooling" in trained and translated == "I buy books.\n"
    assert "gain: over control ensemble" in swept and "Dev chooses" in swept
    assert all(heading in swept for heading in ("s.d.", "p seeds", "p lines"))
    rows = json.loads((tmp_path / "runs/idea/summary/results.json").read_bytes())["systems"]
    bleu = {row["name"]: sum(row["bleu"]) / 2 for row in rows}
    assert rows[-1]["gain"] == pytest.approx(bleu["N-N pooling"] - bleu["control ensemble"])
    assert (tmp_path / "runs/idea/summary/table.tex").exists()
    assert "stages/fuse-" in cleaned  # that of the copied stages, which no run here uses
    assert ": 0 to build" in follow(lines[0])
    print(swept)
