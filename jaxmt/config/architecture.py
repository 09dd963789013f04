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
class FusedConfig:
    """Trained members, rewired into one network."""

    topology: Topology
    method: str
    members: tuple["Architecture", ...]
    sources: tuple[tuple[int, ...], ...]  # for each member, the source pipelines that it reads
    aligned: bool  # fixed maps carry the members' vectors into the first member's basis
    gate_dim: PositiveInt
    kind: Literal["fused"] = "fused"

    @property
    def member_dim(self) -> int:
        return max(member.feature_dim for member in self.members)

    @property
    def feature_dim(self) -> int:
        return self.member_dim * (len(self.members) if self.method == "garmash" else 1)


Architecture = Annotated[LSTMConfig | FusedConfig, Field(discriminator="kind")]
