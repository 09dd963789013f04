import re

import pytest

from jaxmt.config.settings import DataConfig
from jaxmt.data.corpus import Corpus
from jaxmt.data.generated import generate_pairs
from jaxmt.data.preparation import fit_length_cap, usable_pairs
from jaxmt.data.samples import split_apart
from jaxmt.data.sequences import Sequences
from jaxmt.errors import UserError
from jaxmt.io.writing import write_lines
from jaxmt.terms.augmentation import augmented_pairs
from jaxmt.terms.finder import SpanFinder
from jaxmt.text.vocabulary import PLACEHOLDERS


def folder_of(path, names):
    for name in names.split():
        write_lines(path / name, [f"from {name}"])
    return DataConfig(str(path))


def test_a_folder_gives_its_sets_with_all_their_references_in_either_direction(tmp_path):
    config = folder_of(
        tmp_path, "train.zh.xz train.en.gz dev.zh dev.en mt.02.zh mt.02.en0 mt.02.en1 notes.txt"
    )
    corpus, reverse = Corpus.find(config), Corpus.find(DataConfig(str(tmp_path), "en", "zh"))
    assert corpus.test_names == ["mt.02"]
    assert corpus.read("mt.02") == (["from mt.02.zh"], [["from mt.02.en0"], ["from mt.02.en1"]])
    assert reverse.read("train") == (["from train.en.gz"], [["from train.zh.xz"]])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("train.zh train.en dev.zh", r"dev\.en is missing"),
        ("train.zh train.en dev.zh dev.en test.en", r"test\.zh is missing"),
        ("train.zh train.zh.gz train.en dev.zh dev.en", "name the same set"),
    ],
)
def test_a_missing_or_doubled_file_is_named(tmp_path, names, message):
    with pytest.raises(UserError, match=message):
        Corpus.find(folder_of(tmp_path, names))


def test_blank_and_overlong_pairs_are_dropped_whole_and_counted():
    source = Sequences.of([[4], [], [4, 4, 4, 4], [4, 4, 4], [4]])
    target = Sequences.of([[5], [5], [5], [5, 5, 5], []])
    pairs, summary = usable_pairs([source], target, DataConfig(max_length=3))
    assert pairs.usable.tolist() == [0, 3]
    assert "2 with a blank side and 1 over 3 tokens" in summary


def test_the_fitted_length_cap_admits_the_corpus():
    sources, targets = [[4] * n for n in range(1, 50)], [[5] * (4 * n) for n in range(1, 50)]
    pairs, _ = usable_pairs(
        [Sequences.of(sources)], Sequences.of(targets), DataConfig(max_length=500)
    )
    a, b = fit_length_cap(pairs)
    assert all(
        len(t) <= a * len(s) + b <= 3 * len(t) + 10 for s, t in zip(sources, targets, strict=True)
    )


def test_held_out_sets_share_no_sentence_with_training_on_either_side():
    pairs = [(f"句{n // 2}。", f"Line {(n + 1) // 2}.") for n in range(300) if n % 6]
    pairs += [(chinese.replace("。", "！"), english.upper()) for chinese, english in pairs[::7]]
    sets = split_apart(pairs, dev=5, test=10)
    numbers = {
        name: [{re.sub(r"\D", "", p[side]) for p in part} for side in (0, 1)]
        for name, part in sets.items()
    }
    assert (len(sets["dev"]), len(sets["test"])) == (5, 10)
    for one, other in ("train", "dev"), ("train", "test"), ("dev", "test"):
        assert not any(map(set.intersection, numbers[one], numbers[other]))


def test_augmented_pairs_put_the_same_placeholders_on_both_sides_for_words_that_correspond():
    pairs = augmented_pairs(generate_pairs(3000), SpanFinder.of("zh", "en"))
    assert len(pairs) == 120
    for source, target in pairs:
        marks = [sorted(c for c in side if c in PLACEHOLDERS) for side in (source, target)]
        assert marks[0] == marks[1] == sorted(set(marks[0])) != []
        assert ("苹果" in source, "北京" in source) == ("apples" in target, "Beijing" in target)
