import gzip

import pytest

from jaxmt.config.settings import DataConfig
from jaxmt.data import holdout
from jaxmt.data.corpus import Corpus
from jaxmt.data.generated import generate_pairs
from jaxmt.errors import UserError
from jaxmt.experiments.corpus_stages import PreparedCorpus
from jaxmt.experiments.stages import Stages
from jaxmt.io.files import read_lines
from jaxmt.io.writing import write_lines

SOURCES = ["你好。", "再见。"]
REFERENCES = [[f"Hello {n}.", f"Bye {n}."] for n in range(4)]


def corpus_of(folder, files, *languages):
    plain = {f"{name}.{side}": ["a"] for name in ("train", "dev") for side in ("zh", "en")}
    for name, lines in (plain | files).items():
        if lines is not None:
            write_lines(folder / name, lines)
    return Corpus.find(DataConfig(str(folder), *languages))


def segments(lines):
    return "".join(f'<seg id="{number}">{line}</seg>' for number, line in enumerate(lines, 1))


def nist(kind, texts):
    documents = (
        f'<DOC docid="d" sysid="r{n}">{segments(lines)}</DOC>' for n, lines in enumerate(texts)
    )
    return [f"<{kind} setid=x>", *documents, f"</{kind}>"]


WMT = [
    f'<dataset><doc id="d"><src lang="zh">{segments(SOURCES)}</src>',
    *(f'<ref translator="{n}">{segments(each)}</ref>' for n, each in enumerate(REFERENCES)),
    "</doc></dataset>",
]
TABLE = ["zh,en0,en1,en2,en3", *map(",".join, zip(SOURCES, *REFERENCES, strict=True))]


@pytest.mark.parametrize(
    "files",
    [
        {"mt.CSV": TABLE},
        {"mt.xml.gz": WMT},
        {"mt.zh": nist("srcset", [SOURCES]), "mt.en": nist("refset", REFERENCES)},
        {"mt-src.zh.sgm": nist("srcset", [SOURCES]), "mt-ref.en.sgm": nist("refset", REFERENCES)},
        {"mt.zh.txt": SOURCES} | {f"mt.en{n}.txt": each for n, each in enumerate(REFERENCES)},
    ],
)
def test_a_test_set_in_any_format_is_that_of_plain_files(tmp_path, files):
    corpus = corpus_of(tmp_path, files)
    assert (corpus.test_names, corpus.read("mt")) == (["mt"], (SOURCES, REFERENCES))
    assert list(corpus.pairs("mt"))[:4] == [(SOURCES[0], each[0]) for each in REFERENCES]
    assert corpus_of(tmp_path, files, "en", "zh").read("mt") == (REFERENCES[0], [SOURCES])


def test_stray_files_are_skipped_and_named(tmp_path, capsys):
    strays = "train.tok.zh train.tok.en test.bpe.zh test.bpe.en mono.zh out.en notes.csv"
    files = {name: ["a"] for name in [*strays.split(), "test.zh", "test.en"]}
    assert corpus_of(tmp_path, files | {"glossary.tsv": ["书\tbook"]}).test_names == ["test"]
    said = capsys.readouterr().err
    assert all(name in said for name in [*strays.split(), "glossary.tsv"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train.en": [" "]}, r"train\.en holds no text"),
        ({"train.zh": "abc", "train.en": "ab"}, r"train\.zh has 3 lines but .*train\.en has 2"),
        ({"train.tsv": ["书\tbook"]}, "name the same set"),
    ],
)
def test_a_training_set_that_cannot_be_used_is_named(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        list(corpus_of(tmp_path, files).pairs("train"))


def test_a_dangling_link_is_named(tmp_path):
    (tmp_path / "train.en").symlink_to("gone")
    with pytest.raises(UserError, match=r"Cannot read .*train\.en: no such file"):
        corpus_of(tmp_path, {"train.en": None}).digest(["train"])


def test_pairs_come_before_the_file_has_been_read_to_its_end(tmp_path):
    (tmp_path / "train.tsv.gz").write_bytes(gzip.compress("书\tbook\n".encode() * 200_000)[:-9])
    pairs = corpus_of(tmp_path, {"train.zh": None, "train.en": None}).pairs("train")
    assert next(pairs) == ("书", "book")


def split(path, pairs):
    write_lines(path, map("\t".join, pairs))
    corpus = Corpus.find(DataConfig(str(path)))
    return {name: sorted(corpus.pairs(name)) for name in corpus.files}


def test_one_file_is_split_whole_with_no_source_in_two_sets_whatever_its_order(tmp_path):
    pairs = generate_pairs(600)
    pairs += [(zh.replace("买", "買").replace("。", " !"), f"{en}!") for zh, en in pairs]
    sets = split(tmp_path / "a.tsv", pairs)
    assert sorted(pair for part in sets.values() for pair in part) == sorted(pairs)
    assert all(30 < len(sets[name]) < 100 for name in ("dev", "test"))
    meanings = [{en.removesuffix("!") for _, en in part} for part in sets.values()]
    assert sum(map(len, meanings)) == len(set.union(*meanings))
    assert split(tmp_path / "b.tsv", pairs[::-1]) == sets


@pytest.mark.parametrize("size", [12, 400])
def test_a_growing_file_keeps_its_training_lines_and_a_bounded_test(tmp_path, monkeypatch, size):
    monkeypatch.setattr(holdout, "MOST_SOURCES", 25)
    pairs = list(dict(generate_pairs(1000)).items())
    before, after = split(tmp_path / "a.tsv", pairs[:size]), split(tmp_path / "b.tsv", pairs)
    assert set(before["train"]) < set(after["train"])
    assert len(after["dev"]) == len(after["test"]) == 25


def test_a_file_too_small_to_split_says_so(tmp_path):
    with pytest.raises(UserError, match="too few pairs"):
        split(tmp_path / "a.tsv", [("书", "book")])


def test_an_original_gives_way_to_the_files_exported_from_it(tmp_path):
    record = ['{"zh": "书", "en": "book"}']
    corpus = corpus_of(tmp_path, {"train.jsonl": record, "test.jsonl": record})
    assert (list(corpus.pairs("train")), list(corpus.pairs("test"))) == (
        [("a", "a")],
        [("书", "book")],
    )


def test_columns_that_are_set_are_read_and_change_the_digest(tmp_path):
    write_lines(tmp_path / "a.txt", (f"{zh}^{en}^{en.upper()}" for zh, en in generate_pairs(50)))
    plain, upper = (
        Corpus.find(DataConfig(str(tmp_path / "a.txt"), columns=columns, separator="^"))
        for columns in ("1,2", "1,3")
    )
    assert [(zh, en.upper()) for zh, en in plain.pairs("train")] == list(upper.pairs("train"))
    assert plain.digest(["train"]) != upper.digest(["train"])


def test_a_run_can_save_the_split_that_it_made(tmp_path):
    sets = split(tmp_path / "a.tsv", generate_pairs(200))
    PreparedCorpus(DataConfig(str(tmp_path / "a.tsv")), Stages(tmp_path)).write_split(
        tmp_path / "s"
    )
    for name in "dev", "test":
        sides = (read_lines(tmp_path / f"s/{name}.{language}") for language in ("zh", "en"))
        assert sorted(zip(*sides, strict=True)) == sets[name]
