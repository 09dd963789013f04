"""Every setting of a transliteration run. `--set jscm.order=3` reaches any of them."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from jaxmt.config.settings import DataConfig, PositiveFloat, Preset

Order = Annotated[int, Field(ge=1, le=12)]


@dataclass(frozen=True)
class JSCMConfig:
    order: Order = 8
    # Units are cut into pieces of this many letters. None keeps them whole, as the paper does.
    unit_letters: PositiveInt | None = 1
    smoothing: PositiveFloat = 1  # times the discounts of Kneser-Ney


@dataclass(frozen=True)
class NCMConfig:
    order: Order = 5  # of the language model over the target's characters
    phrase_units: Annotated[int, Field(ge=1, le=5)] = 3  # the most aligned units in a phrase
    aligner: Literal["phonemes", "hmm"] = "phonemes"


@dataclass(frozen=True)
class CRFConfig:
    epochs: PositiveInt = 4
    learning_rate: PositiveFloat = 0.15


@dataclass(frozen=True)
class Transliteration:
    """Several transliterators, and their combination."""

    data: DataConfig = DataConfig("sample:names", source="en", target="zh")
    systems: tuple[str, ...] = ("jscm", "ncm", "crf")
    jscm: JSCMConfig = JSCMConfig()
    ncm: NCMConfig = NCMConfig()
    crf: CRFConfig = CRFConfig()
    # The ways to combine the systems. Dev chooses among these and the systems alone.
    rescoring: bool = True
    networks: tuple[Literal["hmm", "ter", "cla", "ihmm"], ...] = ("hmm", "ter", "cla", "ihmm")
    # The paper's comparisons, which only fill tables.
    compare_orders: tuple[Order, ...] = (2, 3)
    compare_aligners: bool = True

    def __post_init__(self) -> None:
        if not self.systems:
            raise ValueError("systems must name one or more")


def recipe(preset: Preset, source: str, target: str) -> Transliteration:
    """A preset's settings for one direction. The default is the best known, so `base` equals it."""
    sample = "sample:generated-names" if preset == "smoke" else "sample:names"
    config = Transliteration(DataConfig(sample, source, target))
    if preset == "paper":
        return replace(
            config,
            systems=("jscm", "ncm"),
            jscm=JSCMConfig(order=2, unit_letters=None),
            ncm=NCMConfig(order=2),
            rescoring=False,
        )
    if source == "zh":  # a Chinese name has many spellings, so one seen once counts for less
        config = replace(config, jscm=JSCMConfig(smoothing=1.15), ncm=NCMConfig(order=6))
    return replace(config, networks=("hmm",)) if preset == "smoke" else config
