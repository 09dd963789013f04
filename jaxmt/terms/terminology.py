"""What a translator is told beforehand: a glossary, and how to spell names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from jaxmt.config.settings import DecodeConfig
from jaxmt.io.options import GUESS, ReadOptions
from jaxmt.terms.glossary import Glossary, GlossaryLike
from jaxmt.terms.names import NameModel, NameSpeller, Translate
from jaxmt.terms.spans import Span
from jaxmt.text.pipeline import Pipeline


@dataclass(frozen=True)
class Terminology:
    """Finds a source's terms, and fills in a word model's unknown words."""

    source: Pipeline
    target: Pipeline
    glossary: Glossary | None = None
    names: NameSpeller | None = None
    replace_unknown: bool | None = None
    read_options: ReadOptions = GUESS  # for a glossary's file

    @classmethod
    def of(
        cls,
        source: Pipeline,
        target: Pipeline,
        glossary: GlossaryLike | None,
        names: NameModel | None,
        replace_unknown: bool | None,
        read_options: ReadOptions = GUESS,
    ) -> "Terminology":
        speller = None if names is None else NameSpeller(names, source)
        terminology = cls(source, target, None, speller, replace_unknown, read_options)
        return terminology if glossary is None else terminology.with_glossary(glossary)

    @property
    def has_terms(self) -> bool:
        return bool(self.glossary or self.names)

    @property
    def writes_words(self) -> bool:
        """Whether the model writes whole words, and so may write an unknown one."""
        return self.target.units in ("words", "tokens")

    @property
    def languages(self) -> tuple[str, str]:
        """The codes to read users' files by. An imported model knows only which side is Chinese."""
        return self.source.language or "en", self.target.language or "en"

    def with_glossary(self, glossary: GlossaryLike) -> "Terminology":
        return replace(self, glossary=Glossary.of(glossary, *self.languages, self.read_options))

    def find(self, lines: Sequence[str], translate: Translate) -> list[list[Span]]:
        """Each line's glossary terms and then its names, overlapping ones included.

        `translate` is the model unaided, to ask whether it knows a name.
        """
        names = self.names.find(lines, translate) if self.names else [[]] * len(lines)
        if not self.glossary:
            return names
        return [[*self.glossary.find(line), *own] for line, own in zip(lines, names, strict=True)]

    def replaces_unknown(self, config: DecodeConfig, raw: bool) -> bool:
        """Whether to replace unknown words, which a raw model does only when asked."""
        usual = self.has_terms or (
            self.target.units == "words" and not (raw or config.print_unknown)
        )
        return self.writes_words and (
            usual if self.replace_unknown is None else self.replace_unknown
        )

    def renderings(self, words: Sequence[str]) -> dict[str, str]:
        """For each source word its glossary entry, or else its transliteration, or else itself."""
        spelt = self.names.spell_words(words) if self.names else {}
        listed = {word: self.glossary.get(word) for word in words} if self.glossary else {}
        return {word: listed.get(word) or spelt.get(word) or word for word in words}
