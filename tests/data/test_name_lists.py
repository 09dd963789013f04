import pytest

from jaxmt.config.settings import DataConfig
from jaxmt.data.generated_names import generate_names
from jaxmt.data.name_lists import read_lists
from jaxmt.errors import UserError
from jaxmt.io.files import read_lines
from jaxmt.io.writing import write_lines

PAIRS = [("Smith", "史密斯"), ("Smith", "史密思"), ("Reed", "里德"), ("Kate", "凯特")]
NEWS = """<?xml version="1.0" encoding="UTF-8"?>
<TransliterationCorpus SourceLang="English" TargetLang="Chinese">
<Name ID="1"><SourceName>Smith</SourceName>
<TargetName ID="1">史密斯</TargetName><TargetName ID="2">史密思</TargetName></Name>
<Name ID="2"><SourceName>Reed</SourceName><TargetName ID="1">里德</TargetName></Name>
<Name ID="3"><SourceName>Kate</SourceName><TargetName ID="1">凯特</TargetName></Name>
</TransliterationCorpus>"""


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("tsv", "Smith\t史密斯\nSmith\t史密思\n\nReed\t里德\nKate\t凯特\nAnn\t\n"),
        ("tsv", "Smith\t史密斯\t史密思\nReed\t里德\nKate\t凯特"),
        ("tsv", "english\tchinese\nSmith\t史密斯\t史密思\nReed\t里德\nKate\t凯特"),
        ("tsv", "Smith\t史密斯（英）、史密思\n里德\tReed\nK a t e\t凯 特"),
        ("csv", "中文,英文\r\n史密斯,Smith\r\n史密思,Smith\r\n里德,Reed\r\n凯特,Kate\r\n"),
        ("csv", 'id,en,zh,note\n1,Smith,"史密斯,史密思",常见\n2,Reed,里德,\n3,Kate,凯特,女名'),
        ("xml", NEWS),
        ("tsv", "Smith\t史密斯\t男\nSmith\t史密思\t男\nReed\t里德\t男\nKate\t凯特\t女"),
        ("tsv", "Smith\t史密斯\t常见姓氏\nSmith\t史密思\nReed\t里德\nKate\t凯特\t英国"),
        (
            "jsonl",
            '{"en": "Smith", "zh": "史密斯/史密思"}\n'
            '{"en": "Reed", "zh": "里德"}\n{"en": "Kate", "zh": "凯特"}',
        ),
    ],
)
def test_lists_as_people_save_them_give_the_same_pairs_either_way(tmp_path, suffix, text):
    for name in "train", "dev":
        (tmp_path / f"{name}.{suffix}").write_bytes(text.encode())
    forward, back = (
        read_lists(DataConfig(str(tmp_path), *languages))
        for languages in (["en", "zh"], ["zh", "en"])
    )
    assert forward.train == forward.tests["dev"] == PAIRS
    assert back.train == [pair[::-1] for pair in PAIRS]


def test_one_file_is_split_by_name_and_all_of_it_is_listed(tmp_path):
    pairs = [pair[::-1] for pair in generate_names(300)]
    rows = [*pairs, *((name.upper(), f"{answer}斯") for name, answer in pairs)]
    write_lines(tmp_path / "names.tsv", map("\t".join, rows))

    lists = read_lists(DataConfig(str(tmp_path / "names.tsv"), "en", "zh"))

    sets = lists.train, lists.dev, lists.tests["test"]
    assert all(sets)
    assert sum(len({name.lower() for name, _ in each}) for each in sets) == len(pairs)
    assert sorted(pair for each in sets for pair in each) == sorted(lists.listed) == sorted(rows)
    lists.write_split(tmp_path / "split")
    assert read_lines(tmp_path / "split/test.zh") == [answer for _, answer in lists.tests["test"]]


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        ("Smith\tSmyth\nReed\tReid", "zh", "no list of names"),
        ("Smith\t史密斯", "zh", "too few names"),
        ("Smith\t史密斯", "fr", "must be zh"),
    ],
)
def test_what_is_not_a_usable_list_is_refused(tmp_path, text, target, message):
    write_lines(tmp_path / "names.tsv", [text])
    with pytest.raises(UserError, match=message):
        read_lists(DataConfig(str(tmp_path / "names.tsv"), "en", target))
