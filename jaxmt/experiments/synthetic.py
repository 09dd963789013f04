"""The stage in which a model translates text, for back-translation and for distillation."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from jaxmt.console import notice, progress_task
from jaxmt.data.corpus import Parallel
from jaxmt.data.training_sets import Pair, TrainingSet
from jaxmt.experiments.stages import Stages
from jaxmt.inference.translator import Translator
from jaxmt.io.folders import json_digest
from jaxmt.io.writing import write_lines
from jaxmt.runtime.hosts import on_first
from jaxmt.runtime.startup import make_room_for_programs
from jaxmt.store.exported import ExportedModel
from jaxmt.store.model import Model
from jaxmt.text.script import is_chinese

_PART_LINES = 4000  # that are saved together, and that an interruption can lose
_BROKEN = {"capped", "loop", "empty", "short"}  # the faults that make a pair unfit to learn from


def translated(
    name: str,
    lines: Callable[[], Iterable[str]],
    translator: Translator,
    stages: Stages,
    **settings: Any,
) -> TrainingSet:
    """Pair each line with its translation, in a stage that resumes where it stopped.

    Broken translations are left out. `settings`, such as `beam`, are those of `DecodeConfig`.
    """
    text, total = hashlib.sha256(), 0
    for line in lines():
        text.update(f"{line}\n".encode())
        total += 1

    def part(folder: Path, start: int) -> Path:
        return folder / f"{start:012}.json"

    def translate(folder: Path) -> None:
        notice(f"{name}: translating {total:,} lines.")
        make_room_for_programs()
        starts, unread = range(0, total, _PART_LINES), iter(lines())
        done = on_first(lambda: {start for start in starts if _is_whole(part(folder, start))})
        with progress_task(name, total) as update:
            update(completed=min(len(done) * _PART_LINES, total))
            for start in starts:
                sources = list(islice(unread, _PART_LINES))
                if start not in done:
                    pairs = _sound_pairs(sources, translator, settings)
                    on_first(partial(save, part(folder, start), pairs))
                    update(completed=start + len(sources))

    def save(path: Path, pairs: list[Pair]) -> None:
        write_lines(path, [_sealed(pairs)])
        stages.mirror.push(path.parent)

    key = {
        "text": text.hexdigest(),
        "models": [model.digest for model in translator.models],
        "decode": translator.decode_config(**settings),
    }
    folder = stages.build("translate", key, translate, label=name, collective=True)

    def pairs() -> Iterator[Pair]:
        for start in range(0, total, _PART_LINES):
            yield from map(tuple, json.loads(part(folder, start).read_bytes())["pairs"])

    made = TrainingSet(name, pairs)
    if broken := total - made.size:
        notice(f"{name}: dropped {broken:,} translations that are empty, cut short or looping.")
    return made


def translates(model: Model | ExportedModel, pairs: Parallel) -> bool:
    """Whether a model reads and writes the scripts of these pairs."""
    sides = is_chinese(pairs.sources), is_chinese(pairs.references[0])
    return (model.sources[0].chinese, model.target.chinese) == sides


def _sound_pairs(lines: list[str], translator: Translator, settings: dict[str, Any]) -> list[Pair]:
    return [
        (line, found.candidates[0].text)
        for line, found in zip(lines, translator.search(lines, **settings), strict=True)
        if _BROKEN.isdisjoint(found.faults)
    ]


def _sealed(pairs: list[Pair]) -> str:
    """The pairs as JSON, with a hash by which a resumed stage tells a damaged part."""
    return json.dumps({"sha256": json_digest(pairs), "pairs": pairs}, ensure_ascii=False)


def _is_whole(path: Path) -> bool:
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads(path.read_bytes())
        return record["sha256"] == json_digest(record["pairs"])
    return False
