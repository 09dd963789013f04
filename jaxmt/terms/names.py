"""The names in a translator's input, spelt by a transliterator."""

import re
from collections.abc import Callable, Sequence
from typing import Protocol

from rapidfuzz import fuzz

from jaxmt.errors import UserError
from jaxmt.nbest import NBest
from jaxmt.terms.people import Mention, chinese_names, latin_names
from jaxmt.terms.spans import Span
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.script import means_chinese

Translate = Callable[[list[str]], list[str]]

_SPELLINGS = 20
_ALIKE = 82  # percent
_CONTEXT = 30  # characters on each side of a name


class NameModel(Protocol):
    """What a translator needs of a `Transliterator`."""

    @property
    def source(self) -> str: ...
    @property
    def target(self) -> str: ...
    @property
    def symbols(self) -> str: ...

    def spell(self, lines: Sequence[str], n: int) -> list[NBest]: ...

    def warm_up(self) -> None: ...


class NameSpeller:
    def __init__(self, model: NameModel, source: Pipeline) -> None:
        self.model, self._source = model, source
        if means_chinese(self.model.source) != source.chinese:
            raise UserError(
                f"The transliterator runs from {self.model.source} to {self.model.target}, "
                "but the translator runs the other way."
            )

    def find(self, lines: Sequence[str], translate: Translate) -> list[list[Span]]:
        """Each line's names, but for those that cannot be spelt or that the translator knows."""
        found = list(map(self._mentions, lines))
        foreign = {one.text: one for each in found for one in each if not one.pinyin}
        lists = self.model.spell(list(foreign), _SPELLINGS if self._source.chinese else 1)
        # A doubtful one counts only if the transliterator has it listed, which it scores as 0.
        spelt = {
            name: spellings
            for (name, mention), spellings in zip(foreign.items(), lists, strict=True)
            if spellings and not (mention.doubtful and spellings[0].score < 0)
        }
        guessed = [(at, one) for at, each in enumerate(found) for one in each if one.text in spelt]
        if self._source.chinese and guessed:
            # One name has many spellings, and the corpus's own beats any guess from the sounds.
            passages = [
                lines[at][max(0, one.start - _CONTEXT) : one.end + _CONTEXT] for at, one in guessed
            ]
            attempts = zip(guessed, translate(passages), strict=True)
            guessed = [
                (at, one) for (at, one), text in attempts if not _holds(text, spelt[one.text])
            ]
        terms = [
            [Span("term", one.start, one.end, one.pinyin) for one in each if one.pinyin]
            for each in found
        ]
        for at, one in guessed:
            terms[at].append(Span("term", one.start, one.end, spelt[one.text][0].text))
        return terms

    def spell_words(self, words: Sequence[str]) -> dict[str, str]:
        """The spellings of the words that, on their own, are or could be names."""
        people = {
            word: one.pinyin
            for word in set(words)
            for one in self._mentions(word)
            if one.pinyin and one.end - one.start == len(word)
        }
        sounds = set(self.model.symbols)
        plausible = sounds.issuperset if self._source.chinese else str.isalpha
        names = list(dict.fromkeys(filter(plausible, words)))
        answers = zip(names, self.model.spell(names, 1), strict=True)
        return {name: found[0].text for name, found in answers if found} | people

    def _mentions(self, line: str) -> list[Mention]:
        if self._source.chinese:
            return list(chinese_names(line, self._source.knows, self.model.symbols))
        return list(latin_names(line, self._source.knows))


def _holds(text: str, spellings: NBest) -> bool:
    """Whether a translation has a name in about one of its spellings."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    size = len(spellings[0].text.split())
    attempts = (" ".join(words[at : at + size]) for at in range(len(words)))
    return any(
        fuzz.ratio(each, one.text.lower()) >= _ALIKE for each in attempts for one in spellings
    )
