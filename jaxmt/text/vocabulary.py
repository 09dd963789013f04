"""Tokens and their ids."""

from collections import Counter
from collections.abc import Iterable, Sequence

# The special ids are fairseq's, so that its models import unchanged.
BOS, PAD, EOS, UNK = range(4)
SPECIALS = ("<s>", "<pad>", "</s>", "<unk>")

PLACEHOLDERS = tuple(chr(0xE000 + index) for index in range(8))
"""Private-use characters that stand for protected spans, each one token where it is reserved."""


class Vocabulary:
    """The specials, then `entries`. Text that spells a special is ordinary text."""

    def __init__(self, entries: Sequence[str]) -> None:
        self.entries = tuple(entries)
        self._tokens = SPECIALS + self.entries
        self._ids = {token: index for index, token in enumerate(entries, len(SPECIALS))}

    @classmethod
    def most_common(
        cls, lines: Iterable[Sequence[str]], size: int, reserved: Sequence[str]
    ) -> "Vocabulary":
        counts = Counter(token for line in lines for token in line)
        ranked = sorted(counts.keys() - set(reserved), key=lambda token: (-counts[token], token))
        return cls([*reserved, *ranked[:size]])

    def __len__(self) -> int:
        return len(self._tokens)

    def __contains__(self, token: str) -> bool:
        return token in self._ids

    def ids(self, tokens: Iterable[str]) -> list[int]:
        return [self._ids.get(token, UNK) for token in tokens]

    def tokens(self, ids: Iterable[int]) -> list[str]:
        return [self._tokens[index] for index in ids]
