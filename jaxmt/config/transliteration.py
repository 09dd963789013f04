"""Every setting of a transliteration run. `--set jscm.order=3` reaches any of them."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from jaxmt.config.settings import DataConfig, PositiveFloat

Order = Annotated[int, Field(ge=1, le=12)]


@dataclass(frozen=True)
class JSCMConfig:
    order: Order = 8
    # Units are cut into pieces of this many letters. None keeps them whole, as the paper does.
    unit_letters: PositiveInt | None = 1


@dataclass(frozen=True)
class NCMConfig:
    order: Order = 5  # of the language model over the target's characters
    phrase_units: Annotated[int, Field(ge=1, le=5)] = 3  # the most aligned units in a phrase
    aligner: Literal["phonemes", "hmm"] = "phonemes"


@dataclass(frozen=True)
class CRFConfig:
    epochs: PositiveInt = 4
    learning_rate: PositiveFloat = 0.2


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
