"""The shape of a network. A saved model stores one of these beside its weights."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

Topology = Literal["N-1", "N-N", "1-N"]


@dataclass(frozen=True)
class LSTMConfig:
    """fairseq's LSTM. The defaults are those of `--arch lstm --encoder-bidirectional`."""

    kind: Literal["lstm"] = "lstm"
    layers: PositiveInt = 1
    source_embedding_dim: PositiveInt = 512
    target_embedding_dim: PositiveInt = 512
    encoder_dim: PositiveInt = 512  # in each direction
    decoder_dim: PositiveInt = 512
    output_dim: PositiveInt = 512  # a linear layer is added if this differs from decoder_dim
    bidirectional: bool = True
    tied: bool = False  # the output layer is the target embedding

    def __post_init__(self) -> None:
        if self.tied and self.output_dim != self.target_embedding_dim:
            raise ValueError("tied needs output_dim to equal target_embedding_dim")

    @property
    def context_dim(self) -> int:
        return self.encoder_dim * (2 if self.bidirectional else 1)

    @property
    def feature_dim(self) -> int:
        return self.decoder_dim


@dataclass(frozen=True)
class SutskeverConfig:
    """Two LSTMs with no attention, of which the first reads the source backwards."""

    kind: Literal["sutskever"] = "sutskever"
    source_embedding_dim: PositiveInt = 500
    target_embedding_dim: PositiveInt = 500
    dim: PositiveInt = 500

    @property
    def feature_dim(self) -> int:
        return self.dim


@dataclass(frozen=True)
class RNNSearchConfig:
    """Bahdanau et al.'s GRUs with additive attention. The defaults are their sizes."""

    kind: Literal["rnnsearch"] = "rnnsearch"
    source_embedding_dim: PositiveInt = 620
    target_embedding_dim: PositiveInt = 620
    encoder_dim: PositiveInt = 1000  # in each direction
    decoder_dim: PositiveInt = 1000
    attention_dim: PositiveInt = 1000
    output_dim: PositiveInt = 500  # maxout units

    @property
    def feature_dim(self) -> int:
        return self.output_dim


@dataclass(frozen=True)
class TransformerConfig:
    """The defaults are those of fairseq's `--arch transformer`."""

    kind: Literal["transformer"] = "transformer"
    encoder_layers: PositiveInt = 6
    decoder_layers: PositiveInt = 6
    dim: Annotated[int, Field(ge=4, multiple_of=2)] = 512
    heads: PositiveInt = 8
    feedforward_dim: PositiveInt = 2048
    norm: Literal["pre", "post"] = "post"  # before each sublayer, or after its residual sum
    tied: bool = False  # the output layer is the target embedding

    def __post_init__(self) -> None:
        if self.dim % self.heads:
            raise ValueError("dim must be a multiple of heads")

    @property
    def source_embedding_dim(self) -> int:
        return self.dim

    @property
    def feature_dim(self) -> int:
        return self.dim


@dataclass(frozen=True)
class FusedConfig:
    """Trained members, rewired into one network."""

    topology: Topology
    method: str
    members: tuple["Architecture", ...]
    sources: tuple[tuple[int, ...], ...]  # for each member, the source pipelines that it reads
    aligned: bool  # fixed rotations carry the members' vectors into the first member's basis
    gate_dim: PositiveInt
    kind: Literal["fused"] = "fused"

    @property
    def member_dim(self) -> int:
        return max(member.feature_dim for member in self.members)

    @property
    def feature_dim(self) -> int:
        return self.member_dim * (len(self.members) if self.method == "garmash" else 1)


_BY_KIND = Field(discriminator="kind")
_Single = LSTMConfig | SutskeverConfig | RNNSearchConfig | TransformerConfig
SingleConfig = Annotated[_Single, _BY_KIND]
Architecture = Annotated[_Single | FusedConfig, _BY_KIND]
