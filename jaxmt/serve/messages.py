"""The API's requests and responses, and their limits."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MAX_BODY_BYTES = 1_000_000
MAX_LINES = 1000
MAX_CHARACTERS = 100_000
MAX_ATTENTION_CHARACTERS = 5000


class TranslationRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    lines: list[str]
    nbest: Annotated[int, Field(ge=1)] = 1
    attention: bool = False

    @property
    def size(self) -> int:
        return sum(map(len, self.lines))


class Candidate(BaseModel):
    text: str
    score: float


class AttentionMap(BaseModel):
    source: list[str]
    target: list[str]
    weights: list[list[float]]  # a row for each target token


class Result(Candidate):
    alternatives: list[Candidate] = []  # the rest of the n best
    warnings: list[str] = []
    attention: list[AttentionMap] = []  # one for each sentence of the line


class TranslationResponse(BaseModel):
    results: list[Result]
