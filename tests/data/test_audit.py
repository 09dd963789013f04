import json

import pytest

import jaxmt
from jaxmt.cli.app import main
from jaxmt.config.settings import DataConfig
from jaxmt.data import audit
from jaxmt.data.corpus import Corpus
from jaxmt.errors import UserError
from jaxmt.io.writing import write_lines

TRAIN = [
    ("我喜欢苹果。", "I like apples.", None),
    ("乾隆用iPhone。", "Qianlong uses an iPhone.", None),
    ("", "Nothing.", "blank"),
    ("我喜欢苹果。", "I like apples. ", "duplicate"),
    ("好。", "Well" + ", and so on" * 6, "ratio"),
    ("It is raining.", "下雨了。", "swapped"),
    ("これは本です。", "This is a book.", "language"),
    ("这是书。", "Это моя книга.", "language"),
    ("Click the button", "Click the button", "untranslated"),
    ("OK", "OK", None),
    ("這是書。", "These are books.", "traditional"),
]


@pytest.fixture
def folder(tmp_path):
    write_lines(tmp_path / "train.zh", (row[0] for row in TRAIN))
    write_lines(tmp_path / "train.en", (row[1] for row in TRAIN))
    write_lines(
        tmp_path / "dev.tsv", ["zh\ten", "天晴了。\tIt is sunny.", "我 喜欢 苹果 !\tApples!"]
    )
    return tmp_path


def test_each_fault_is_found_on_its_own_lines_alone(folder):
    train, dev = jaxmt.check(folder).values()
    for kind, lines in train.lines.items():
        assert lines == [line for line, row in enumerate(TRAIN, 1) if row[2] == kind], kind
    assert (train.pairs, train.target_lengths.longest, train.target_lengths.longest_line) == (
        11,
        19,
        5,
    )
    assert (dev.lines["leaked"], dev.training_lines) == ([3], [1])


def test_the_command_prints_the_lines_as_text_or_json(folder, capfd):
    for options in [], ["--json"]:
        with pytest.raises(SystemExit, match="0"):
            main(["check", str(folder), *options])
    *text, record = capfd.readouterr().out.splitlines()
    assert "  1 whose source is in training: line 3 (train 1)" in text
    assert json.loads(record)["train"]["lines"]["language"] == [7, 8]


def test_a_run_audits_only_the_start_of_a_large_set_and_says_so(folder, monkeypatch, capsys):
    monkeypatch.setattr(audit, "RUN_PAIRS", 3)
    audit.announce_audit(Corpus.find(DataConfig(str(folder))))
    assert "train: of the first 3 pairs, 1 with a blank side.\n" in capsys.readouterr().err


def test_a_run_refuses_files_named_for_each_others_language(folder):
    write_lines(folder / "test.zh", ["Good morning."])
    write_lines(folder / "test.en", ["早上好。"])
    with pytest.raises(UserError, match=r"test\.zh holds en, not zh"):
        audit.announce_audit(Corpus.find(DataConfig(str(folder))))
