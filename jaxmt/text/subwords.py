"""Subword units, by SentencePiece."""

import io
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import sentencepiece

from jaxmt.text.vocabulary import BOS, EOS, PAD, SPECIALS, UNK

_BYTES = 256


def train_subwords(
    lines: Sequence[str], normalize: Callable[[str], str], size: int, reserved: Sequence[str]
) -> bytes:
    """A model of at most `size` pieces, besides the specials, `reserved` and the 256 bytes."""
    sample = [normalize(line) for line in lines]
    # Rare characters are left to be spelt in bytes, which also teaches the model what bytes are.
    counts = Counter("".join(sample)).most_common()
    rare = {
        ord(character): " "
        for rank, (character, count) in enumerate(counts)
        if rank >= size * 9 // 10 or (count == 1 and len(sample) > 1000)
    }
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(line.translate(rare) for line in sample),
        model_writer=model,
        model_type="bpe",
        vocab_size=size + len(SPECIALS) + len(reserved) + _BYTES + 1,
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=True,
        split_digits=True,
        normalization_rule_name="identity",  # the default would destroy full-width punctuation
        user_defined_symbols=list(reserved),
        max_sentence_length=1 << 16,
        bos_id=BOS,
        pad_id=PAD,
        eos_id=EOS,
        unk_id=UNK,
        num_threads=1,  # the count is stored in the model, whose bytes must not vary by machine
        minloglevel=2,
    )
    return model.getvalue()


def encode_each(processor: Any, lines: list[str], kind: type) -> list[list[Any]]:
    """Each line's ids or pieces. A batch starts threads, which takes as long as some 50 lines."""
    if len(lines) < 50:
        return [processor.encode(line, out_type=kind) for line in lines]
    return processor.encode(lines, out_type=kind, num_threads=1 if len(lines) < 1000 else -1)


class Subwords:
    def __init__(self, model: bytes) -> None:
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)

    def pieces(self) -> list[str]:
        return self._processor.id_to_piece(list(range(len(SPECIALS), len(self._processor))))

    def encode(self, lines: list[str]) -> list[list[int]]:
        return encode_each(self._processor, lines, int)

    def tokens(self, line: str) -> list[str]:
        return self.texts(self.encode([line])[0])

    def texts(self, ids: list[int]) -> list[str]:
        """Each id's text. Each byte of a rare character shows the whole of it."""
        texts: list[str] = []
        for is_byte, group in groupby(ids, self._processor.is_byte):
            pieces = self._processor.id_to_piece(list(group))
            if is_byte:
                spelt = bytes(int(piece[1:-1], 16) for piece in pieces).decode(errors="ignore")
                shown = [each for each in spelt for _ in each.encode()]
                pieces = shown if len(shown) == len(pieces) else pieces
            texts += (piece.lstrip("▁") for piece in pieces)
        return texts

    def decode(self, ids: list[int]) -> str:
        # Bytes that a model strings together need not form a character.
        text = b"".join(map(self._spellings.__getitem__, ids)).decode(errors="ignore")
        return text.replace("\ufffd", "").removeprefix(" ")

    @cached_property
    def _spellings(self) -> list[bytes]:
        """Each id's bytes. Joining them is five times as fast as a call to SentencePiece."""
        processor = self._processor
        return [processor.decode([token]).encode() for token in range(len(SPECIALS))] + [
            bytes.fromhex(piece[3:-1])
            if piece.startswith("<0x") and processor.is_byte(token)
            else piece.replace("▁", " ").encode()
            for token, piece in enumerate(self.pieces(), len(SPECIALS))
        ]
