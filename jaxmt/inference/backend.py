"""Token ids in, token ids out: the back end that a `Translator`'s text handling stands on."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias, cast

import numpy as np

from jaxmt.config.settings import DecodeConfig, Mixing, Precision
from jaxmt.data.sequences import Sequences
from jaxmt.errors import UserError
from jaxmt.search.candidates import Candidate
from jaxmt.store.exported import ExportedModel
from jaxmt.text.pipeline import Pipeline

if TYPE_CHECKING:
    from jaxmt.store.model import Model

Models: TypeAlias = "Sequence[Model | ExportedModel]"
Ids = Sequence[Sequence[int]]
AttentionMap = tuple[np.ndarray, np.ndarray | None]
"""A line's [target, source] attention, the ends included, and any fused members' weights."""


class Backend(Protocol):
    """Our own `Decoder`, or CTranslate2's. Everything goes in and comes out in reading order."""

    sources: tuple[Pipeline, ...]
    device: str
    compiles: bool  # a program for each shape of batch
    chunks_at_once: int  # of a few thousand lines each, that it takes to fill its batches

    def search(
        self,
        sources: tuple[Sequences, ...],
        config: DecodeConfig,
        batch_size: int | None,
        n: int,
        scored: bool,
    ) -> list[list[Candidate]]:
        """Each line's n best candidates. `sources` holds the lines by each source pipeline.

        Unless they must be `scored`, their scores may be NaN.
        """

    def score(self, sides: Sequence[Sequences], batch_size: int | None) -> list[float]:
        """Each target's total log-probability. The targets are the last side."""

    def attention(self, sources: Sequence[Ids], targets: Ids) -> Iterator[AttentionMap]:
        """Where the first model attends while it writes each target."""

    def compile(self, config: DecodeConfig, batch_size: int) -> None:
        """Compile every shape that searches in batches of up to this size will need."""


def open_backend(
    models: Models, weights: Sequence[float] | None, mixing: Mixing, precision: Precision
) -> Backend:
    """Import the back end that these models need, and no other."""
    if not (exports := [model for model in models if isinstance(model, ExportedModel)]):
        from jaxmt.inference.decoder import Decoder

        return Decoder(cast("Sequence[Model]", models), weights, mixing, precision)
    if len(models) > 1 or weights or precision != "auto":
        raise UserError(
            f"{exports[0].folder} is an export, which runs alone and in int8; "
            "for an ensemble, weights or a precision, use the model that it was made from."
        )
    from jaxmt.inference.exported import ExportedDecoder

    return ExportedDecoder(exports[0])


def reading_order(ids: Sequence[int], right_to_left: bool) -> list[int]:
    """The step at which a model reads or writes each token, and then the end."""
    return [*range(len(ids))[:: -1 if right_to_left else 1], len(ids)]
