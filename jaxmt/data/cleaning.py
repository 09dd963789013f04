"""Writing a corpus as plain files, without the faulty pairs of its training set."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jaxmt.console import notice
from jaxmt.data.audit import FAULTS, faults_by_position
from jaxmt.data.corpus import Corpus
from jaxmt.data.misalignment import MAX_TOKENS, MIN_PAIRS, find_misaligned, tokens_of
from jaxmt.io.folders import check_folder, new_folder
from jaxmt.io.writing import write_lines
from jaxmt.text.normalize import sentence_key

REASONS = FAULTS | {
    "leaked": "whose source is in dev or test",
    "misaligned": "whose sides do not translate each other",
    "truncated": "with a side cut short",
}

_BLOCK_LINKS = 8_000_000  # source words times target words, that are judged together


def write_cleaned(corpus: Corpus, folder: Path) -> None:
    """Write the corpus to a new folder, and say how many pairs are left out, and why.

    Dev and test sets are written whole. What is left out goes to `removed/`.
    """
    check_folder(folder, new=True)
    held_out = [name for name in corpus.files if name != "train"]
    reasons = faults_by_position(corpus, "train")
    tested = {sentence_key(entry.source) for name in held_out for entry in corpus.entries(name)}
    for position, entry in enumerate(corpus.entries("train")):
        if sentence_key(entry.source) in tested:
            reasons.setdefault(position, "leaked")
    for block in _blocks(corpus, dict(reasons)):
        if len(block) < MIN_PAIRS:
            notice(f"With under {MIN_PAIRS:,} sound pairs, misaligned ones cannot be told.")
            break
        positions = np.array([*block])
        for reason, mask in find_misaligned([*block.values()]).items():
            reasons = dict.fromkeys(positions[mask].tolist(), reason) | reasons

    source, target = corpus.config.source, corpus.config.target
    with new_folder(folder) as draft:
        for name in held_out:
            corpus.write(name, draft)
        (draft / "removed").mkdir()
        for place, removed in (draft, False), (draft / "removed", True):
            for side, language in enumerate([source, target]):
                rows = _rows(corpus, reasons, removed=removed)
                write_lines(place / f"train.{language}", (row[side] for row in rows))
        write_lines(
            draft / "removed/reasons.txt", (r[2] for r in _rows(corpus, reasons, removed=True))
        )
    counts = [
        f"{count:,} {REASONS[kind]}" for kind, count in Counter(reasons.values()).most_common()
    ]
    detail = ", ".join(counts) or "none is faulty"
    notice(f"Wrote {folder}, without {len(reasons):,} training pairs: {detail}.")


def _rows(corpus: Corpus, reasons: dict[int, str], *, removed: bool) -> Iterator[tuple[str, ...]]:
    """The kept or the removed pairs, each with its line and its reason."""
    for position, (line, source, targets) in enumerate(corpus.entries("train")):
        if (position in reasons) == removed:
            for target in [*filter(str.strip, targets)] or [""]:
                yield source, target, f"line {line}: {reasons.get(position)}"


def _blocks(corpus: Corpus, faulty: dict[int, str]) -> Iterator[dict[int, tuple[str, str]]]:
    """The other pairs by position, in blocks of bounded memory. The last is never short."""
    full: dict[int, tuple[str, str]] = {}
    block: dict[int, tuple[str, str]] = {}
    links = 0
    for position, (_, source, targets) in enumerate(corpus.entries("train")):
        pair = source, max(targets, key=bool)
        sizes = [min(len(tokens_of(text)), MAX_TOKENS) for text in pair]
        if position not in faulty and all(sizes):
            block[position], links = pair, links + sizes[0] * sizes[1]
        if full and links > _BLOCK_LINKS / 2 and len(block) >= MIN_PAIRS:
            yield full
            full = {}
        if links > _BLOCK_LINKS and len(block) >= MIN_PAIRS:
            full, block, links = block, {}, 0
    yield full | block
