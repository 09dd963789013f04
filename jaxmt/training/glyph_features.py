"""What a translator's glyph settings do to its start and to its loss."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import jax

from jaxmt.config.settings import MemberConfig
from jaxmt.console import notice
from jaxmt.glyphs.substitution import substituted
from jaxmt.glyphs.table import GlyphTable
from jaxmt.models.auxiliary import Auxiliary, glyph_auxiliary, source_embedding
from jaxmt.runtime.devices import training_dtype
from jaxmt.store.model import Model
from jaxmt.text.pipeline import Pipeline

_MISSING_SHOWN = 40


class GlyphFeatures(NamedTuple):
    """A member's glyph settings, with the bitmaps of its source vocabulary."""

    member: MemberConfig
    table: GlyphTable

    @classmethod
    def of(cls, member: MemberConfig, source: Pipeline) -> "GlyphFeatures | None":
        if member.glyphs.method == "none":
            return None
        dim, seed = member.model.source_embedding_dim, member.train.seed
        return cls(member, GlyphTable.of(source, member.glyphs, dim, seed))

    @property
    def key(self) -> dict[str, Any]:
        """All that decides the result. The table stands for the font, wherever that lies."""
        config = self.member.glyphs
        used = ["weight"] if config.method == "auxiliary" else ["scale", "centered"]
        settings = {name: getattr(config, name) for name in ["method", "shuffled", *used]}
        return settings | {"table": self.table.digest}

    def started(self, model: Model) -> Model:
        """The model with bitmaps in its source embedding, if the method substitutes them."""
        if self.member.glyphs.method == "auxiliary":
            return model
        old = source_embedding(model.params)
        scale = self.member.glyphs.scale / model.network().embedding_scale
        config = replace(self.member.glyphs, scale=scale)
        new = substituted(old, self.table, config, self.member.train.seed)
        params = jax.tree.map(lambda leaf: new if leaf is old else leaf, model.params)
        return replace(model, params=params)

    def auxiliaries(self) -> list[Auxiliary]:
        config, dim = self.member.glyphs, self.member.model.source_embedding_dim
        if config.method != "auxiliary":
            return []
        dtype = training_dtype(self.member.train.precision)
        return [glyph_auxiliary(self.table.rows, self.table.present, dim, config.weight, dtype)]

    def record(self, run: Path, name: str) -> None:
        """Save the table with the run, and report what the font lacks."""
        self.table.save(run / "glyphs.npz")
        if missing := self.table.missing:
            shown = " ".join(missing[:_MISSING_SHOWN]) + " ..." * (len(missing) > _MISSING_SHOWN)
            notice(
                f"{name}: the font lacks {len(missing):,} characters, which get no glyph: {shown}"
            )
