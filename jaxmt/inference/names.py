"""The names in a translator's input, spelt by a transliterator."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from jaxmt.errors import UserError
from jaxmt.text.people import Mention, chinese_names, latin_names
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.script import means_chinese
from jaxmt.text.terms import Term

if TYPE_CHECKING:
    from jaxmt.translit.transliterator import Transliterator


class NameSpeller:
    def __init__(self, model: "Transliterator", source: Pipeline) -> None:
        self._model, self._source = model, source
        if means_chinese(self._model.source) != source.chinese:
            raise UserError(
                f"The transliterator runs from {self._model.source} to {self._model.target}, "
                "but the translator runs the other way."
            )

    def find(self, lines: Sequence[str]) -> list[list[Term]]:
        """Each line's names. One that cannot be spelt is left to the translator."""
        found = list(map(self._mentions, lines))
        spelt = self.spell([one.text for each in found for one in each if not one.pinyin])
        terms = (
            (Term(one.start, one.end, one.pinyin or spelt.get(one.text, "")) for one in each)
            for each in found
        )
        return [[term for term in each if term.translation] for each in terms]

    def spell_words(self, words: Sequence[str]) -> dict[str, str]:
        """The spellings of the words that, on their own, are or could be names."""
        people = {
            word: one.pinyin
            for word in set(words)
            for one in self._mentions(word)
            if one.pinyin and one.end - one.start == len(word)
        }
        sounds = set(self._model.symbols)
        plausible = sounds.issuperset if self._source.chinese else str.isalpha
        return self.spell([word for word in words if plausible(word)]) | people

    def spell(self, names: Sequence[str]) -> dict[str, str]:
        distinct = list(dict.fromkeys(names))
        answers = zip(distinct, self._model.search(distinct, 1), strict=True)
        return {name: found[0].text for name, found in answers if found}

    def _mentions(self, line: str) -> list[Mention]:
        if self._source.chinese:
            return list(chinese_names(line, self._source.knows, self._model.symbols))
        return list(latin_names(line, self._source.knows))
