"""The cached stages of a transliteration run: aligning, training, combining and decoding."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxmt.combine.align import AlignerName
from jaxmt.combine.combiner import Combiner
from jaxmt.combine.rescoring import Rescorer, tune_rescorer
from jaxmt.combine.system import MAX_RANK, Merger
from jaxmt.combine.tuning import tune
from jaxmt.config.settings import DataConfig
from jaxmt.config.transliteration import NeuralConfig
from jaxmt.console import notice
from jaxmt.data.name_lists import NameLists
from jaxmt.experiments.stages import VERSIONS, Stages
from jaxmt.io.folders import json_digest
from jaxmt.io.writing import write_lines
from jaxmt.metrics.names import DEPTH, by_reference
from jaxmt.nbest import NBest
from jaxmt.text.script import means_chinese
from jaxmt.translit.neural import NeuralSystem
from jaxmt.translit.pairs import TrainingPairs
from jaxmt.translit.systems import SYSTEMS, SavedSystem
from jaxmt.translit.transliterator import Transliterator, list_depth

if TYPE_CHECKING:
    from jaxmt.translit.networks import SpacedNames

_BLIND_TO_DEV = "jscm", "crf"  # the others tune weights or choose checkpoints on it


@dataclass(frozen=True, eq=False)
class TrainedSystem:
    """A system or a combination, ready to use."""

    label: str
    stage: Path
    model: Transliterator  # with no listed answers
    dev_acc: float  # over the parts of names; cross-validated where dev set its weights


class _CachedSystem:
    """A system that decodes each name once, however many combinations ask for it."""

    def __init__(self, system: SavedSystem) -> None:
        self._system = system
        self._lists: dict[str, NBest] = {}

    def nbest(self, lines: Sequence[str], n: int) -> list[NBest]:
        if n > MAX_RANK:
            return self._system.nbest(lines, n)
        if new := [line for line in dict.fromkeys(lines) if line not in self._lists]:
            self._lists.update(zip(new, self._system.nbest(new, MAX_RANK), strict=True))
        return [self._lists[line][:n] for line in lines]

    def save(self, folder: Path) -> None:
        self._system.save(folder)


class NameStages:
    """Trains, combines and decodes on one set of name lists, each in a stage that is kept."""

    def __init__(self, data: DataConfig, lists: NameLists, stages: Stages) -> None:
        self._data, self._lists, self._stages = data, lists, stages
        self._digest = json_digest([data.source, data.target, lists.train])
        self._dev_digest = json_digest(lists.dev)
        self._open = cache(lambda name, folder: _CachedSystem(SYSTEMS[name].load(folder)))
        self._corpora: dict[int, SpacedNames] = {}  # by the longest name that they hold
        aligned = self._aligned()
        self._symbols: str = aligned["symbols"]
        self.skipped: list[list[str]] = aligned["skipped"]
        self.dev_parts: int = aligned["dev_parts"]

    def system(self, name: str, settings: Any, label: str | None = None) -> TrainedSystem:
        """Train one of `SYSTEMS`, and measure it on dev."""
        kind = SYSTEMS[name]
        label = label or kind.label

        def train(folder: Path) -> None:
            notice(f"Training {label}.")
            if kind.train:
                kind.train(self._training, settings).save(folder)
            else:
                self._networks(name, settings).save(folder)

        def measure(_: Path) -> float:
            dev = self._training.dev
            found = zip(self._open(name, folder).nbest(list(dev), 1), dev.values(), strict=True)
            hits = sum(text in right for each, right in found for text, _ in each)
            return hits / max(len(dev), 1)

        key: dict[str, Any] = {"system": name, "settings": settings}
        key |= {} if kind.train else {"train": VERSIONS["train"]}
        folder, _ = self._build(label, key, train, uses_dev=name not in _BLIND_TO_DEV)
        _, dev_acc = self._build(f"{label}, on dev", {"accuracy": folder.name}, measure)
        model = self._model({name: self._open(name, folder)})
        return TrainedSystem(label, folder, model, dev_acc)

    def rescoring(self, members: Sequence[TrainedSystem]) -> TrainedSystem:
        def fit(outputs: dict[str, list[NBest]]) -> tuple[Merger, float]:
            return tune_rescorer(outputs, list(self._training.dev.values()))

        return self._combination("Rescoring", members, Rescorer, fit)

    def network(self, members: Sequence[TrainedSystem], aligner: AlignerName) -> TrainedSystem:
        def fit(outputs: dict[str, list[NBest]]) -> tuple[Merger, float]:
            references = by_reference(self._training.dev.values())
            tuning = tune(outputs, references, "accuracy", "network", aligner)
            # The network is shown as it is, even where it loses; the run chooses later.
            return replace(tuning.combiner, single=None), tuning.held_out_score / 100

        return self._combination(f"Network, {aligner.upper()}", members, Combiner, fit)

    def answers(self, system: TrainedSystem, names: Sequence[str]) -> list[list[str]]:
        """The system's best few answers for each name, without look-up."""

        def decode(_: Path) -> list[list[str]]:
            found = system.model.search(names, DEPTH)
            return [[text for text, _ in each.candidates if text] for each in found]

        key = {"of": system.stage.name, "names": json_digest(names)}
        return self._build(f"{system.label}, on test", key, decode)[1]

    @cached_property
    def _training(self) -> TrainingPairs:
        from_chinese = means_chinese(self._data.source)
        return TrainingPairs(self._lists.train, self._lists.dev, from_chinese=from_chinese)

    def _aligned(self) -> dict[str, Any]:
        return self._build("alignment", {"step": "align"}, self._align)[1]

    def _align(self, _: Path) -> dict[str, Any]:
        pairs = self._training
        return {"symbols": pairs.symbols, "skipped": pairs.skipped, "dev_parts": len(pairs.dev)}

    def _combination(
        self,
        label: str,
        members: Sequence[TrainedSystem],
        kind: type[Merger],
        fit: Callable[[dict[str, list[NBest]]], tuple[Merger, float]],
    ) -> TrainedSystem:
        systems = {name: each for member in members for name, each in member.model.members.items()}

        def make(folder: Path) -> float:
            notice(f"Tuning the combination: {label}.")
            depth = list_depth(kind)
            dev = list(self._training.dev)
            merger, dev_acc = fit({name: each.nbest(dev, depth) for name, each in systems.items()})
            merger.save(folder / "merger.json")
            return dev_acc

        key = {"merger": label, "of": [member.stage.name for member in members]}
        folder, dev_acc = self._build(label, key, make)
        model = self._model(systems, kind.load(folder / "merger.json"))
        return TrainedSystem(label, folder, model, dev_acc)

    def _networks(self, name: str, config: NeuralConfig) -> NeuralSystem:
        from jaxmt.translit.networks import SpacedNames, train_networks  # imports JAX

        if config.max_length not in self._corpora:
            self._corpora[config.max_length] = SpacedNames(
                self._training, self._data, config.max_length
            )
        names = self._corpora[config.max_length]
        return NeuralSystem(train_networks(name, names, config, self._stages), names.longest)

    def _model(
        self, members: dict[str, SavedSystem], merger: Merger | None = None
    ) -> Transliterator:
        return Transliterator(self._data.source, self._data.target, members, merger, self._symbols)

    def _build(
        self, label: str, key: dict[str, Any], make: Callable[[Path], Any], uses_dev: bool = True
    ) -> tuple[Path, Any]:
        """The stage's folder, and what `make` returned when it filled it."""

        def fill(folder: Path) -> None:
            write_lines(folder / "result.json", [json.dumps(make(folder), ensure_ascii=False)])

        lists = [self._digest, self._dev_digest] if uses_dev else [self._digest]
        folder = self._stages.build("names", {"lists": lists, **key}, fill, label=label)
        return folder, json.loads((folder / "result.json").read_bytes())
