"""The shape of a network. A saved model stores one of these beside its weights."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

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
    encoder_heads: PositiveInt | None = None  # where the encoder differs from the decoder
    encoder_feedforward_dim: PositiveInt | None = None
    activation: Literal["relu", "swish", "gelu", "gelu_tanh"] = "relu"
    # The two kinds of sinusoids differ in their rates and their first position.
    positions: Literal["fairseq", "marian", "learned"] = "fairseq"
    max_positions: PositiveInt = 1024  # of learned positions
    scale_embedding: bool = True  # by the square root of dim
    embedding_norm: bool = False  # a layer norm follows the embedding and its position
    tied_bias: bool = False  # a tied output layer has a bias too
    # What follows suits a pretrained model's vocabulary, so only its importer sets it.
    shared_embedding: bool = False  # the target embedding is the source's
    start_vector: bool = False  # the decoder starts from a frozen vector, not from </s>
    forced_token: NonNegativeInt | None = None  # the id that precedes every target: its language

    def __post_init__(self) -> None:
        if self.dim % self.heads or self.dim % (self.encoder_heads or 1):
            raise ValueError("dim must be a multiple of heads")

    @property
    def encoder(self) -> "TransformerConfig":
        """These settings, with the encoder's heads and feed-forward width."""
        width = self.encoder_feedforward_dim or self.feedforward_dim
        return replace(self, heads=self.encoder_heads or self.heads, feedforward_dim=width)

    @property
    def embedding_scale(self) -> float:
        return self.dim**0.5 if self.scale_embedding else 1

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


def position_limits(shape: Architecture) -> list[int]:
    """How many tokens each table of learned positions has room for."""
    if isinstance(shape, FusedConfig):
        return [limit for member in shape.members for limit in position_limits(member)]
    if isinstance(shape, TransformerConfig) and shape.positions == "learned":
        return [shape.max_positions - (shape.forced_token is not None)]
    return []
