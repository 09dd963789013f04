"""The shape of a network. A saved model stores one of these beside its weights."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass, replace
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, NonNegativeInt, PositiveInt, WrapValidator

from jaxmt.config.validation import adapter
from jaxmt.plugins import find_plugin

Topology = Literal["N-1", "N-N", "1-N"]


@dataclass(frozen=True)
class LSTMConfig:
    """fairseq's LSTM. The defaults are those of `--arch lstm --encoder-bidirectional`."""

    kind: Literal["lstm"] = "lstm"  # the architecture, which --set cannot change
    layers: PositiveInt = 1  # of the encoder, and of the decoder
    source_embedding_dim: PositiveInt = 512  # the width of a source token's vector
    target_embedding_dim: PositiveInt = 512  # the width of a target token's vector
    encoder_dim: PositiveInt = 512  # the width of the encoder's state, in each direction
    decoder_dim: PositiveInt = 512  # the width of the decoder's state
    output_dim: PositiveInt = 512  # the output layer's input; if not decoder_dim, a layer is added
    bidirectional: bool = True  # the encoder reads both ways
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

    kind: Literal["sutskever"] = "sutskever"  # the architecture, which --set cannot change
    source_embedding_dim: PositiveInt = 500  # the width of a source token's vector
    target_embedding_dim: PositiveInt = 500  # the width of a target token's vector
    dim: PositiveInt = 500  # the width of both states

    @property
    def feature_dim(self) -> int:
        return self.dim


@dataclass(frozen=True)
class RNNSearchConfig:
    """Bahdanau et al.'s GRUs with additive attention. The defaults are their sizes."""

    kind: Literal["rnnsearch"] = "rnnsearch"  # the architecture, which --set cannot change
    source_embedding_dim: PositiveInt = 620  # the width of a source token's vector
    target_embedding_dim: PositiveInt = 620  # the width of a target token's vector
    encoder_dim: PositiveInt = 1000  # the width of the encoder's state, in each direction
    decoder_dim: PositiveInt = 1000  # the width of the decoder's state
    attention_dim: PositiveInt = 1000  # the width of the attention's hidden layer
    output_dim: PositiveInt = 500  # maxout units

    @property
    def feature_dim(self) -> int:
        return self.output_dim


@dataclass(frozen=True)
class TransformerConfig:
    """The defaults are those of fairseq's `--arch transformer`."""

    kind: Literal["transformer"] = "transformer"  # the architecture, which --set cannot change
    encoder_layers: PositiveInt = 6  # the encoder's depth
    decoder_layers: PositiveInt = 6  # the decoder's depth
    dim: Annotated[int, Field(ge=4, multiple_of=2)] = 512  # the width of embeddings and states
    heads: PositiveInt = 8  # of each attention
    feedforward_dim: PositiveInt = 2048  # the width of the feed-forward sublayers
    # Layer norm before each sublayer, or after its residual sum.
    norm: Literal["pre", "post"] = "post"
    tied: bool = False  # the output layer is the target embedding
    encoder_heads: PositiveInt | None = None  # the encoder's heads, if they differ
    encoder_feedforward_dim: PositiveInt | None = None  # the encoder's, if it differs
    # Of the feed-forward sublayers.
    activation: Literal["relu", "swish", "gelu", "gelu_tanh"] = "relu"
    # The positional encoding. The two kinds of sinusoids differ in their rates and first position.
    positions: Literal["fairseq", "marian", "learned"] = "fairseq"
    max_positions: PositiveInt = 1024  # how many learned positions there are
    scale_embedding: bool = True  # multiply embeddings by the square root of dim
    embedding_norm: bool = False  # a layer norm follows the embedding and its position
    tied_bias: bool = False  # a tied output layer has a bias too
    # The target embedding is the source's. This and the next two suit a pretrained model's
    # vocabulary, so only its importer sets them.
    shared_embedding: bool = False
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
    wide: bool = False  # concat's output is as wide as its input

    @property
    def member_dim(self) -> int:
        return max(member.feature_dim for member in self.members)

    @property
    def feature_dim(self) -> int:
        keeps_all = self.wide or self.method == "garmash"
        return self.member_dim * (len(self.members) if keeps_all else 1)


_Single = LSTMConfig | SutskeverConfig | RNNSearchConfig | TransformerConfig
_KINDS = [each.kind for each in get_args(_Single | FusedConfig)]


def _own_or_plugin(value: Any, validate_own: Callable[[Any], Any]) -> Any:
    """Validate a shape. That of a plugin's network is what its `config` field is annotated with."""
    kind = value.get("kind") if isinstance(value, dict) else getattr(value, "kind", None)
    if kind in _KINDS or not isinstance(kind, str):
        return validate_own(value)
    if not (plugin := find_plugin("architecture", kind)):
        raise ValueError(f"no installed package has {kind!r} in its jaxmt.architectures")
    hints = (inspect.get_annotations(base, eval_str=True) for base in plugin.load().__mro__)
    shape = next((each["config"] for each in hints if "config" in each), None)
    if not is_dataclass(shape):
        raise ValueError(f"{plugin.entry.value} must annotate `config` with its dataclass")
    return adapter(shape).validate_python(value, extra="forbid")


_BY_KIND, _PLUGINS = Field(discriminator="kind"), WrapValidator(_own_or_plugin)
SingleConfig = Annotated[_Single, _BY_KIND, _PLUGINS]
Architecture = Annotated[_Single | FusedConfig, _BY_KIND, _PLUGINS]


def position_limits(shape: Architecture) -> list[int]:
    """How many tokens each table of learned positions has room for."""
    if isinstance(shape, FusedConfig):
        return [limit for member in shape.members for limit in position_limits(member)]
    if isinstance(shape, TransformerConfig) and shape.positions == "learned":
        return [shape.max_positions - (shape.forced_token is not None)]
    return []
