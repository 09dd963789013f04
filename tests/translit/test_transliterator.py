import json
from dataclasses import replace

import pytest

from jaxmt.errors import UserError
from jaxmt.translit.conventions import Titled, chinese_person, without_titles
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
        *((name, "史密斯先生") for name in ["Mr. Smith", "MR SMITH", "Mr.Smith", "Mister Smith"]),
        ("Prof. Dr. John Smith", "约翰·史密斯教授"),
        ("Dr. John Smith, Jr.", "小约翰·史密斯博士"),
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
        *[("王伟", "Wang Wei"), ("王 偉", "Wang Wei"), ("李娜", "Li Na"), ("刘德华", "Liu Dehua")],
        *[("欧阳修", "Ouyang Xiu"), ("马化腾", "Ma Huateng"), ("马先生", "Mr. Ma")],
        *[("史密斯", "Smith"), ("马里", "Mari"), ("约翰·史密斯教授", "Prof. John Smith")],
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
    assert "line 3 ('史密斯'). This model reads names in en" in notice


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("R2D2", "a digit or a symbol"),
        ("史密斯", "another script"),
        ("ta" * 40, "over 64 letters"),
        ("ta " * 20, "over 16 parts"),
        ("-", "no letter"),
        ("Tom\rKate", "carriage return"),
        ("Mr. Boж", "never held 'ж'"),
    ],
)
def test_the_reason_for_a_failure_is_given_as_data(to_chinese, name, reason):
    [failed, blank] = to_chinese.search([name, " "], 3)
    assert (failed.candidates, blank) == ([("", 0)], ([("", 0)], ()))
    assert reason in failed.warnings[0]


@pytest.mark.parametrize("name", ["王尔德", "刘易斯", "马克", "安德烈", "罗伯特", "张·史密斯"])
def test_a_foreign_name_that_begins_with_a_surname_is_not_read_as_pinyin(name):
    assert chinese_person(Titled(name)) is None


@pytest.mark.parametrize("name", ["Miss", "Gen Hoshino", "Drew Smith", "Sirota"])
def test_a_name_that_looks_like_a_title_stays(name):
    assert without_titles(name, to_chinese=True) == Titled(name)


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
