import json
from dataclasses import replace

import pytest

from jaxmt.errors import UserError
from jaxmt.translit.training import train_transliterator
from jaxmt.translit.transliterator import Transliterator

LISTED = [
    ("smith", "史密斯"),
    ("Smyth", "史密斯"),
    ("John", "约翰"),
    ("José", "何塞"),
    ("O'NEIL", "奥尼尔"),
    ("Jean", "琼"),
    ("Jean-Luc", "让-吕克"),
    ("DeLon", "德隆"),
    ("X", "艾克斯"),
    ("Rimax", "Rimax"),  # left untranslated, so never an answer
]


@pytest.fixture(scope="module")
def to_chinese(pairs):
    return train_transliterator([*LISTED, *pairs])


@pytest.fixture(scope="module")
def to_english(pairs):
    return train_transliterator([pair[::-1] for pair in [*LISTED, *pairs]], "zh", "en")


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        *(
            (name, "史密斯")
            for name in ["Smith", "SMITH", " Ｓｍｉｔｈ\t", "s m i t h", "Smi\u00adth"]
        ),
        *((name, "何塞") for name in ["José", "Jose\u0301", "JOSE"]),
        *((name, "奥尼尔") for name in ["O'Neil", "O’Neil", "oneil"]),
        ("Jean-Luc", "让-吕克"),
        ("John  Smith", "约翰·史密斯"),
        ("Smith, John", "史密斯，约翰"),
        ("J. K. Smith", "J·K·史密斯"),
        ("X", "艾克斯"),
        ("Bókütøn–Rimax Smith", "博库顿-里马克斯·史密斯"),
    ],
)
def test_names_as_people_write_them(to_chinese, name, answer):
    assert to_chinese.transliterate([name]) == [answer]


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        *(
            (name, "John Smith")
            for name in ["约翰·史密斯", "約翰•史密斯", "约翰 史密斯", "约翰.史密斯"]
        ),
        ("J·博库顿-德隆", "J. Bokuton-DeLon"),
        ("奥尼尔", "O'Neil"),
        ("何塞", "José"),
        ("博酷顿", "Bokuton"),  # 酷 was never seen, and sounds as 库 does
    ],
)
def test_chinese_names_come_back_finished(to_english, name, answer):
    assert to_english.transliterate([name]) == [answer]


def test_a_name_that_cannot_be_done_gets_nothing_and_a_notice(to_chinese, capsys):
    names = [
        "",
        "John R2D2",
        "史密斯",
        "Smith😀",
        "ta" * 40,
        "ta " * 20,
        "-",
        "Tom\rKate",
        " \u3000",
        "Smith",
    ]
    assert to_chinese.transliterate(names) == [""] * 9 + ["史密斯"]
    notice = capsys.readouterr().err
    assert "line 2 ('John R2D2')" in notice
    assert "and 2 more" in notice


def test_listed_answers_come_first_unless_declined(to_chinese, to_english):
    [answers] = replace(to_chinese, listed={"bokuton": ["金"]}).nbest(["Bokuton"], 5)
    assert [text for text, _ in answers[:2]] == ["金", "博库顿"]
    assert len({text for text, _ in answers}) == len(answers)
    assert sorted(answers, key=lambda each: -each.score) == answers
    assert to_chinese.transliterate(["X"], look_up=False) == ["克斯"]
    assert [text for text, _ in to_english.nbest(["史密斯"], 2)[0]] == ["Smith", "Smyth"]


@pytest.mark.parametrize(("names", "n"), [("Smith", 1), ([None], 1), (["Smith"], 0)])
def test_misuse_is_refused(to_chinese, names, n):
    with pytest.raises(UserError):
        to_chinese.nbest(names, n)


def test_a_saved_model_can_be_moved_and_a_damaged_one_is_refused(to_chinese, tmp_path):
    to_chinese.save(tmp_path / "first")
    folder = (tmp_path / "first").rename(tmp_path / "我的 模型")
    names = ["Bokuton", "John Rimax"]
    assert Transliterator.load(folder).nbest(names, 5) == to_chinese.nbest(names, 5)

    for path in filter(lambda each: each.is_file(), folder.rglob("*")):
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        with pytest.raises(UserError, match=f"damaged: .*{path.name}"):
            Transliterator.load(folder)
        path.write_bytes(whole)
    manifest = folder / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"format": 99}))
    with pytest.raises(UserError, match="upgrade jaxmt"):
        Transliterator.load(folder)
