"""What a translator is told beforehand: a glossary, and how to spell names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from jaxmt.config.settings import DecodeConfig
from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.terms.glossary import Glossary, GlossaryLike, mark_terms
from jaxmt.terms.names import NameModel, NameSpeller, Translate
from jaxmt.terms.segments import Segment, segments_of, with_terms
from jaxmt.text.pipeline import Pipeline


@dataclass(frozen=True)
class Terminology:
    """Terms go through as placeholders, and also fill in a word model's unknown words."""

    source: Pipeline
    target: Pipeline
    glossary: Glossary | None = None
    names: NameSpeller | None = None
    replace_unknown: bool | None = None

    @classmethod
    def of(
        cls,
        source: Pipeline,
        target: Pipeline,
        glossary: GlossaryLike | None,
        names: NameModel | None,
        replace_unknown: bool | None,
    ) -> "Terminology":
        speller = None if names is None else NameSpeller(names, source)
        lexicon = cls(source, target, None, speller, replace_unknown)
        return lexicon if glossary is None else lexicon.with_glossary(glossary)

    def __post_init__(self) -> None:
        if self._has_terms and not self.source.placeholders:
            lack = "This model was trained without placeholders"
            if not self._writes_words:
                raise UserError(f"{lack}, which a glossary and names need (data.placeholders).")
            notice(f"{lack}, so terms and names serve only for words that it cannot translate.")

    def with_glossary(self, glossary: GlossaryLike) -> "Terminology":
        languages = (side.language or "en" for side in (self.source, self.target))
        return replace(self, glossary=Glossary.of(glossary, next(languages), next(languages)))

    def segments(
        self, lines: Sequence[str], limit: int | None, translate: Translate
    ) -> list[list[Segment]]:
        """Each line in the pieces that the model reads, with its terms and spans hidden.

        `translate` is the model unaided, to ask whether it knows a name.
        """
        if not (self._has_terms and self.source.placeholders):
            return [segments_of(line, self.source, limit) for line in lines]
        names = self.names.find(lines, translate) if self.names else [[]] * len(lines)
        marked = (
            mark_terms(line, self.glossary.find(line) if self.glossary else [], found)
            for line, found in zip(lines, names, strict=True)
        )
        return [
            with_terms(segments_of(text, self.source, limit), terms, chinese=self.target.chinese)
            for text, terms in marked
        ]

    def replaces_unknown(self, config: DecodeConfig) -> bool:
        """A model that prints <unk>, as an imported one does, goes on doing so unless asked."""
        usual = self._has_terms or (self.target.units == "words" and not config.print_unknown)
        return self._writes_words and (
            usual if self.replace_unknown is None else self.replace_unknown
        )

    def renderings(self, words: Sequence[str]) -> dict[str, str]:
        """For each source word its glossary entry, or else its transliteration, or else itself."""
        spelt = self.names.spell_words(words) if self.names else {}
        listed = {word: self.glossary.get(word) for word in words} if self.glossary else {}
        return {word: listed.get(word) or spelt.get(word) or word for word in words}

    @property
    def _has_terms(self) -> bool:
        return bool(self.glossary or self.names)

    @property
    def _writes_words(self) -> bool:
        return self.target.units in ("words", "tokens")
