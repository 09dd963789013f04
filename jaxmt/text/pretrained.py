"""A pretrained model's tokeniser, whose pieces a vocabulary of our own numbers."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal

import sentencepiece

from jaxmt.text.subwords import encode_each
from jaxmt.text.vocabulary import BOS, SPECIALS, UNK, Vocabulary

Library = Literal["sentencepiece", "tokenizers"]

_CONTROL = "<control "  # no piece holds a space, so no text gives such an entry
BOS_TAG = f"{_CONTROL}<s>>"  # with which BART's sources begin


def control(name: str) -> str:
    """The entry for a token that is not text, such as a language tag."""
    return f"{_CONTROL}{name}>"


def is_control(entry: str) -> bool:
    return entry.startswith(_CONTROL)


class PretrainedSubwords:
    """Splits text into pieces exactly as transformers does, and looks them up."""

    def __init__(
        self, library: Library, model: bytes, vocabulary: Vocabulary, tag: str, trimmed: bool
    ) -> None:
        self._library, self._model = library, model
        self._is_sentencepiece = library == "sentencepiece"
        self._vocabulary, self._tag, self._trimmed = vocabulary, tag, trimmed

    def encode(self, lines: list[str]) -> list[list[int]]:
        ids = self._vocabulary.ids
        return [
            [BOS, *ids(pieces[1:])] if pieces[:1] == [BOS_TAG] else ids(pieces)
            for pieces in self._split(lines)
        ]

    def tokens(self, line: str) -> list[str]:
        """The text of each id of `line`, also where the vocabulary lacks it."""
        [pieces] = self._split([line])
        return [self._join([piece]).strip() for piece in pieces]

    def texts(self, ids: list[int]) -> list[str]:
        return [self._join([piece]).strip() for piece in self._vocabulary.tokens(ids)]

    def decode(self, ids: list[int]) -> str:
        """The text, without specials or tags."""
        return self._join(self._vocabulary.tokens(each for each in ids if each >= len(SPECIALS)))

    @property
    def _tokenizer(self) -> Any:
        """Looked up each time, since a pickled one would lose its settings."""
        return _tokenizer(self._library, self._model)

    def _split(self, lines: list[str]) -> Iterator[list[str]]:
        tags, texts = zip(*map(self._tagged, lines), strict=True) if lines else ((), ())
        for tag, pieces in zip(tags, self._pieces(list(texts)), strict=True):
            if self._trimmed:
                pieces = [part for piece in pieces for part in self._respelt(piece)]
            yield [tag, *pieces] if tag and pieces else pieces

    def _tagged(self, line: str) -> tuple[str, str]:
        """The line's tag and its text. As in Marian, a line may begin with a tag of its own."""
        tag, mark, text = line.partition("<<")
        if tag.startswith(">>") and control(tag + mark) in self._vocabulary:
            return control(tag + mark), text
        return self._tag, line

    def _pieces(self, lines: list[str]) -> list[list[str]]:
        if self._is_sentencepiece:
            return encode_each(self._tokenizer, lines, str)
        encoded = self._tokenizer.encode_batch(lines, add_special_tokens=False)
        return [
            [
                line[slice(*span)] if piece == SPECIALS[UNK] else piece
                for piece, span in zip(each.tokens, each.offsets, strict=True)
            ]
            for line, each in zip(lines, encoded, strict=True)
        ]

    def _respelt(self, piece: str) -> Iterator[str]:
        """A piece in the longest parts that a trimmed vocabulary still has."""
        while piece:
            stops = range(len(piece), 1, -1)
            stop = next((at for at in stops if piece[:at] in self._vocabulary), 1)
            yield piece[:stop]
            piece = piece[stop:]

    def _join(self, pieces: list[str]) -> str:
        pieces = [piece for piece in pieces if not is_control(piece)]
        if self._is_sentencepiece:
            # Marian's one vocabulary also has the pieces of the other side's model.
            return self._tokenizer.decode_pieces(pieces).replace("▁", " ") if pieces else ""
        return self._tokenizer.decoder.decode(pieces)


@lru_cache(4)  # both sides of a multilingual model share one, which takes a second to read
def _tokenizer(library: Library, model: bytes) -> Any:
    if library == "sentencepiece":
        return sentencepiece.SentencePieceProcessor(model_proto=model)
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_buffer(model)
    tokenizer.encode_special_tokens = True  # text that spells a special is ordinary text
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
