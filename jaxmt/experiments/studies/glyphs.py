"""Cai and Xiong's comparison, with seeds, a shuffled control, rare characters and a probe."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from jaxmt.config.settings import GlyphMethod, GlyphStudy, MemberConfig
from jaxmt.experiments.parallel import run_parallel
from jaxmt.experiments.plans import Outcome
from jaxmt.experiments.run_folder import Extras
from jaxmt.experiments.training_stages import Trained, TrainingStages
from jaxmt.glyphs.probes import neighbours, radical_of, radical_probe
from jaxmt.glyphs.table import GlyphTable
from jaxmt.metrics.analysis import subset_bleu
from jaxmt.metrics.evaluation import Evaluation, SystemOutput
from jaxmt.models.auxiliary import source_embedding
from jaxmt.reports.plots import Plot, bitmap_plot
from jaxmt.reports.tables import Cell, Column, Table, number_column
from jaxmt.store.checkpoints import load_checkpoint, read_progress

_BASELINE, _AUXILIARY = "characters", "auxiliary"
_SHOWN, _NEIGHBOURS = 12, 8


class Row(NamedTuple):
    """One seed of one recipe."""

    recipe: str
    config: MemberConfig
    trained: Trained

    @property
    def tokens(self) -> list[str]:
        vocabulary = self.trained.model.sources[0].vocabulary
        return vocabulary.tokens(range(len(vocabulary)))

    @property
    def embedding(self) -> np.ndarray:
        return np.asarray(source_embedding(self.trained.model.params))[: len(self.tokens)]

    def glyphs(self) -> GlyphTable:
        source, config = self.trained.model.sources[0], self.config
        return GlyphTable.of(source, config.glyphs, self.embedding.shape[1], config.train.seed)

    def drawing(self) -> dict[str, np.ndarray]:
        """Load the auxiliary network's weights, which only checkpoints hold."""
        if self.config.glyphs.method != "auxiliary" or not (stage := self.trained.stage):
            return {}
        best = read_progress(stage).best_step
        return load_checkpoint(stage, best).trainer["glyph_loss"]["params"]["drawing"]


def glyph_study(training: TrainingStages, study: GlyphStudy) -> Outcome:
    training.reads_checkpoints = True  # for the auxiliary network
    plan = [
        (recipe, f"{recipe}, seed {config.train.seed + offset}", config.reseeded(offset))
        for recipe, config, seeds in _recipes(study)
        for offset in range(seeds)
    ]
    trained = run_parallel(partial(training.member, name, config) for _, name, config in plan)
    rows = [
        Row(recipe, config, one) for (recipe, _, config), one in zip(plan, trained, strict=True)
    ]
    outputs = [_output(training, row) for row in rows]
    model = next(row for row in rows if row.recipe == _BASELINE).trained.model
    counts = training.corpus.pairs(model.sources, model.target).sources[0]
    vocabulary = model.sources[0].vocabulary
    seen = Counter[str]()
    for index, count in enumerate(counts.counts(len(vocabulary))):
        seen.update(dict.fromkeys(filter(radical_of, vocabulary.tokens([index])[0]), count))

    def extras(evaluation: Evaluation) -> Extras:
        rare = {
            each.name: np.array(
                [
                    any(radical_of(c) and seen[c] <= study.rare_count for c in normalized)
                    for normalized in map(model.sources[0].normalize, each.sources or [])
                ]
            )
            for each in evaluation.test_sets
        }
        tables = [_shape_table(evaluation, rows, rare, study.rare_count)]
        return {"Glyphs": [*tables, *_exhibits(rows, seen)]}

    best = min(
        (row.trained for row in rows if not row.config.glyphs.shuffled), key=training.dev_loss
    )
    return Outcome(best, outputs, [_BASELINE], extras)


def _recipes(study: GlyphStudy) -> list[tuple[str, MemberConfig, int]]:
    def using(method: GlyphMethod, shuffled: bool = False) -> MemberConfig:
        # Substitution takes the size that fits the embedding.
        size = study.glyphs.size if method == "auxiliary" else None
        glyphs = replace(study.glyphs, method=method, shuffled=shuffled, size=size)
        return replace(study.member, glyphs=glyphs)

    return [
        (_BASELINE, using("none"), study.seeds),
        ("words", replace(using("none"), source=study.words), study.other_seeds),
        ("full", using("full"), study.other_seeds),
        ("partial", using("partial"), study.other_seeds),
        (_AUXILIARY, using("auxiliary"), study.seeds),
        ("shuffled auxiliary", using("auxiliary", shuffled=True), study.seeds),
    ]


def _output(training: TrainingStages, row: Row) -> SystemOutput:
    output = training.output(row.trained)
    size = row.trained.model.parameter_count + sum(part.size for part in row.drawing().values())
    return replace(output, group=row.recipe, facts={"in training": size, **output.facts})


def _shape_table(
    evaluation: Evaluation, rows: Sequence[Row], rare: dict[str, np.ndarray], rare_count: int
) -> Table:
    recipes = list(dict.fromkeys(row.recipe for row in rows))
    probes = [radical_probe(row.tokens, row.embedding) for row in rows]
    measures = {
        f"rare lines of {name}": [
            subset_bleu(evaluation, evaluation[row.trained.name], name, lines) for row in rows
        ]
        for name, lines in rare.items()
        if lines.any()
    }
    measures["radical probe"] = [100 * probe.accuracy if probe else np.nan for probe in probes]
    columns = [Column("Recipe", [Cell(recipe) for recipe in recipes])]
    for heading, values in measures.items():
        seeds = [
            [
                v
                for row, v in zip(rows, values, strict=True)
                if row.recipe == name and np.isfinite(v)
            ]
            for name in recipes
        ]
        columns += [
            number_column(heading, [fmean(each) if each else None for each in seeds]),
            number_column("s.d.", [stdev(each) if len(each) > 1 else None for each in seeds]),
        ]
    notes = [
        f"BLEU on the {sum(map(np.sum, rare.values())):,} lines with a Han character that training "
        f"has at most {rare_count} times."
    ]
    if probe := probes[0]:
        notes.append(
            f"The probe names the radical of held-out characters from their embeddings, in percent "
            f"of {probe.characters:,} with {probe.radicals} radicals. Always naming the commonest "
            f"scores {100 * probe.commonest:.1f}."
        )
    return Table("Where shape should help", columns, notes=notes)


def _exhibits(rows: Sequence[Row], seen: Counter[str]) -> Iterator[Table | Plot]:
    """Show neighbours and bitmaps of characters from common to rare, for each first seed."""
    first = {row.recipe: row for row in reversed(rows) if row.recipe != "words"}
    tokens = first[_BASELINE].tokens
    ranked = sorted(filter(radical_of, tokens), key=lambda token: -seen[token])
    shown = ranked[:: max(1, len(ranked) // _SHOWN)][:_SHOWN]
    if not shown:
        return
    columns = [Column("Character", [Cell(f"{token} ({seen[token]:,})") for token in shown])]
    for recipe, row in reversed(first.items()):
        nearest = (neighbours(tokens, row.embedding, token, _NEIGHBOURS) for token in shown)
        columns.append(Column(recipe, [Cell("".join(each)) for each in nearest]))
    yield Table("Nearest characters, after each one's count in training", columns)

    ids, auxiliary = list(map(tokens.index, shown)), first[_AUXILIARY]
    strips = {name: first[name].glyphs().bitmaps[ids] for name in ("full", "partial", _AUXILIARY)}
    layer = auxiliary.drawing()
    drawn = expit(auxiliary.embedding[ids] @ layer["kernel"] + layer["bias"])
    strips["drawn from the embedding"] = drawn.reshape(strips[_AUXILIARY].shape)
    yield Plot("Bitmaps, and what the auxiliary network draws", bitmap_plot(strips, shown))
