"""One architecture at a paper's size, trained and decoded by both tools on the same text."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from benchmarks import workloads
from benchmarks.measure import Row, Setup, in_fresh_process
from benchmarks.peers import Fairseq, ctranslate2, marian
from benchmarks.workloads import BATCH_TOKENS, LENGTH, Text, fixed_length_lines, with_fixed_length
from jaxmt.config.architecture import SingleConfig
from jaxmt.config.settings import DecodeConfig, TextConfig, TrainConfig
from jaxmt.runtime.devices import on_cpu
from jaxmt.store.model import Model
from jaxmt.text.pipeline import Pipeline

_WORDS = TextConfig("tokens", 30_000)
_FIXED_LENGTH = f"--max-len-a 0 --max-len-b {LENGTH} --min-len {LENGTH}"


def with_words(architecture: SingleConfig, text: Text) -> Model:
    """Make an untrained model whose vocabularies are the text's commonest tokens."""
    fit = partial(Pipeline.fit, config=_WORDS, language="", placeholders=False)
    pipelines = (fit(text[0], is_source=True),), fit(text[1], is_source=False)
    return Model(architecture, *pipelines, DecodeConfig()).initialized(seed=1)


class Comparison:
    """Gives the rows that set one of our architectures beside fairseq's equivalent."""

    def __init__(
        self,
        setup: Setup,
        name: str,
        ours: SingleConfig,
        theirs: str,
        batch_tokens: int = BATCH_TOKENS,
    ) -> None:
        self._setup, self._name, self._theirs = setup, name, theirs
        self._batch_tokens = batch_tokens
        self.text = workloads.shuffled_text(setup.data)
        self.model = with_words(ours, self.text)

    def fixed_length_lines(self, count: int) -> Text:
        return fixed_length_lines(self.text, count * self._setup.scale)

    def real_lines(self, tokens: int) -> Text:
        tokens *= self._setup.scale
        ends = np.cumsum([len(line.split()) + 1 for line in self.text[1][:tokens]])
        return [side[: np.searchsorted(ends, tokens)] for side in self.text]

    def training(self, kind: str, text: Text, target: float) -> Row:
        config = TrainConfig(batch_tokens=self._batch_tokens)
        ours = in_fresh_process(workloads.training_speed, self.model, text, config)
        theirs = peer.train() if (peer := self.fairseq(kind, text)) else None
        return Row(f"{self._name}, train on {kind}", "tokens/s", ours, "fairseq", theirs, target)

    def decoding(
        self, beam: int, cases: Mapping[int, tuple[int, float]], shortlist_target: float = 0
    ) -> Iterator[Row]:
        """`cases` gives each batch size its number of lines and its target."""
        source = self.fairseq("weights", fixed_length_lines(self.text, 8))
        checkpoint, model = source.weights() if source else (None, self.model)
        for size, (count, target) in cases.items():
            text, models = self.fixed_length_lines(count), [with_fixed_length(model, beam)]
            ours = in_fresh_process(workloads.search_speed, models, text[0], size)
            how = "a line at a time" if size == 1 else f"in batches of {size}"
            row = Row(f"{self._name}, decode {how}", "lines/s", ours, "fairseq", None, target)
            if on_cpu() and "marian" in self._setup.peers and self._theirs.startswith("lstm"):
                places = self._setup.peers["marian"], self._setup.scratch / "marian"
                yield row._replace(peer="Marian", theirs=marian(*places, model, text, beam, size))
            if checkpoint and (peer := self.fairseq(how, text)):
                row = row._replace(theirs=peer.generate(checkpoint, beam, size, _FIXED_LENGTH)[0])
            yield row.with_identical_lines()
            if shortlist_target:
                short = [
                    workloads.with_shortlist(models[0], [side[:200_000] for side in self.text])
                ]
                ours = in_fresh_process(workloads.search_speed, short, text[0], size)
                yield row._replace(
                    work=f"{row.work}, shortlist", ours=ours, target=shortlist_target
                )
            if not checkpoint:
                continue
            if on_cpu() and "ctranslate2" in self._setup.peers and "transformer" in self._theirs:
                theirs = ctranslate2(self._setup.peers["ctranslate2"], peer, checkpoint, beam, size)
                yield row._replace(peer="CTranslate2", theirs=theirs, target=1)

    def fairseq(self, name: str, text: Text) -> Fairseq | None:
        folder = self._setup.scratch / name.replace(" ", "-")
        venv = self._setup.peers.get("fairseq")
        return (
            Fairseq(venv, folder, self._theirs, self.model, text, self._batch_tokens)
            if venv
            else None
        )
