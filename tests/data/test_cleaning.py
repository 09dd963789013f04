import random

import pytest

import jaxmt
from jaxmt.data import cleaning
from jaxmt.data.generated import generate_pairs
from jaxmt.io.writing import write_lines

PAIRS = list(dict(generate_pairs(5000)).items())
DEV = [("你好。", "Hello."), ("再见。", "")]


def cleaned(folder, pairs):
    write_lines(folder / "train.tsv", map("\t".join, pairs))
    write_lines(folder / "dev.tsv", map("\t".join, DEV))
    jaxmt.check(folder, clean=folder / "out")
    return pairs_in(folder / "out/train")


def pairs_in(stem):
    return list(zip(*(jaxmt.read_lines(f"{stem}.{side}") for side in ("zh", "en")), strict=True))


def test_plain_faults_go_with_their_reasons_and_dev_stays_whole(tmp_path, capsys):
    faults = {
        "blank": ("好", ""),
        "duplicate": PAIRS[0],
        "swapped": PAIRS[30][::-1],
        "untranslated": ("谢谢", "谢谢"),
        "leaked": ("你好！", "Hi!"),
    }

    assert cleaned(tmp_path, [*PAIRS[:20], *faults.values()]) == PAIRS[:20]

    assert pairs_in(tmp_path / "out/dev") == DEV
    assert pairs_in(tmp_path / "out/removed/train") == [*faults.values()]
    reasons = jaxmt.read_lines(tmp_path / "out/removed/reasons.txt")
    assert reasons == [f"line {line}: {kind}" for line, kind in enumerate(faults, 21)]
    assert "misaligned ones cannot be told" in capsys.readouterr().err
    assert jaxmt.check(tmp_path / "out")["train"].pairs == 20


@pytest.mark.parametrize("block_links", [10**7, 170_000])
def test_misaligned_and_truncated_pairs_go_and_sound_ones_stay(tmp_path, monkeypatch, block_links):
    monkeypatch.setattr(cleaning, "_BLOCK_LINKS", block_links)
    choose = random.Random(0).choice
    spoilt = [(zh, choose(PAIRS)[1]) for zh, _ in PAIRS[:300]]
    spoilt += [(zh, " ".join(en.split()[:3])) for zh, en in PAIRS[300:600]]
    pairs = spoilt + PAIRS[600:]
    random.Random(0).shuffle(pairs)

    kept = set(cleaned(tmp_path, pairs))

    assert len(kept & set(spoilt)) < 0.1 * len(spoilt)
    assert len(kept & set(PAIRS[600:])) > 0.97 * len(PAIRS[600:])


def test_a_sound_corpus_is_left_whole(tmp_path):
    assert cleaned(tmp_path, PAIRS) == PAIRS


def test_a_folder_that_holds_anything_is_not_written_to(tmp_path):
    (tmp_path / "out").mkdir()
    write_lines(tmp_path / "out/mine", ["x"])
    with pytest.raises(jaxmt.UserError, match="exists already"):
        cleaned(tmp_path, PAIRS[:20])
