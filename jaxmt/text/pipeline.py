"""Raw text to ids and back, for one side of a model."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from jaxmt.config.settings import TextConfig, Units
from jaxmt.config.validation import stored
from jaxmt.text.normalize import normalize_source, normalize_target
from jaxmt.text.pretrained import Library, PretrainedSubwords
from jaxmt.text.script import is_chinese, spaces_latin
from jaxmt.text.subwords import Subwords, train_subwords
from jaxmt.text.vocabulary import PLACEHOLDERS, Vocabulary
from jaxmt.text.words import familiar_words, is_tokenized, join_words, split_words

_SPACED_PLACEHOLDERS = {ord(each): f" {each} " for each in PLACEHOLDERS}


@dataclass(frozen=True)
class Pipeline:
    """Normalises, splits and numbers text. With "tokens" as units it only splits at spaces."""

    language: str
    units: Units
    is_source: bool
    entries: tuple[str, ...] = ()
    chinese: bool = False
    lowercase: bool = False
    placeholders: bool = False
    pretokenized: bool = False  # a word model whose corpus came with its own word boundaries
    subword_model: bytes = dataclasses.field(default=b"", repr=False)
    # Subwords spell anything, so an alphabetic source keeps its corpus's words to tell names by.
    familiar: str = dataclasses.field(default="", repr=False)
    keep: tuple[str, ...] = ()  # the user's own patterns, whose matches were hidden in training
    spaces_latin: bool = False  # a Chinese target whose corpus sets Latin words apart by spaces
    pretrained: Library | None = None  # what reads `subword_model`, if it came with a model
    tag: str = ""  # the entry that begins each line, to tell a pretrained model of a language
    trimmed: bool = False  # a piece that was dropped from `entries` is spelt in shorter ones

    @classmethod
    def fit(
        cls,
        lines: Sequence[str],
        config: TextConfig,
        language: str,
        *,
        is_source: bool,
        placeholders: bool,
    ) -> "Pipeline":
        chinese = is_chinese(lines)
        blank = cls(
            language,
            config.units,
            is_source,
            chinese=chinese,
            lowercase=config.lowercase,
            placeholders=placeholders,
            pretokenized=config.units == "words" and is_tokenized(lines, chinese=chinese),
        )
        if chinese and not is_source and not is_tokenized(lines, chinese=True):
            blank = replace(blank, spaces_latin=spaces_latin(lines))
        reserved = PLACEHOLDERS if placeholders else ()
        if is_source and placeholders and not chinese and config.units == "subwords":
            blank = replace(blank, familiar="\n".join(familiar_words(lines)))
        if config.units == "subwords":
            model = train_subwords(lines, blank.normalize, config.vocabulary_size, reserved)
            return replace(blank, entries=tuple(Subwords(model).pieces()), subword_model=model)
        tokens = (blank._split(blank.normalize(line)) for line in lines)
        vocabulary = Vocabulary.most_common(tokens, config.vocabulary_size, reserved)
        return replace(blank, entries=vocabulary.entries)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.entries)

    @cached_property
    def folds_punctuation(self) -> bool:
        """Whether this is Chinese by a pretrained tokeniser that has only ASCII commas."""
        return self.chinese and self.pretrained is not None and "，" not in self.vocabulary

    def normalize(self, line: str) -> str:
        if self.units != "tokens" and not self.pretrained:  # whose tokeniser normalises
            tidy = normalize_source if self.is_source else normalize_target
            line = tidy(line, chinese=self.chinese, keep_spaces=self.pretokenized)
        return line.lower() if self.lowercase else line

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        """Each line's ids, without an end-of-sentence id."""
        normalized = [self.normalize(line) for line in lines]
        if self.units == "subwords":
            return self._subwords.encode(normalized)
        return [self.vocabulary.ids(self._split(line)) for line in normalized]

    def decode(self, ids: list[int]) -> str:
        if self.units == "subwords":
            return " ".join(self._subwords.decode(ids).split())
        return self.join(self.vocabulary.tokens(ids))

    def tokens(self, line: str) -> list[str]:
        """The text of each id of `line`, also where the vocabulary lacks it."""
        if self.units == "subwords":
            return self._subwords.tokens(self.normalize(line))
        return self._split(self.normalize(line))

    def texts(self, ids: list[int]) -> list[str]:
        """What each id stands for, as a reader would see it."""
        return (self._subwords.texts if self.units == "subwords" else self.vocabulary.tokens)(ids)

    def join(self, tokens: list[str]) -> str:
        """Whole words or characters as finished text."""
        if self.units == "characters":
            return "".join(tokens).strip()
        if self.units == "words" and not self.pretokenized:
            return join_words(tokens, self.language, chinese=self.chinese)
        return " ".join(tokens)

    def knows(self, word: str) -> bool:
        """Whether the corpus had this word, in this case, as far as the pipeline can tell."""
        return word in self._familiar or word in self.vocabulary or f"▁{word}" in self.vocabulary

    def save(self, folder: Path) -> None:
        fields = dataclasses.asdict(self)
        del fields["subword_model"], fields["familiar"]
        text = json.dumps(fields, ensure_ascii=False, indent=1, sort_keys=True)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "pipeline.json").write_bytes(text.encode())
        if self.units == "subwords":
            (folder / "subwords.model").write_bytes(self.subword_model)
        if self.familiar:
            (folder / "words.txt").write_bytes(self.familiar.encode())

    @classmethod
    def load(cls, folder: Path) -> "Pipeline":
        """Read a saved pipeline. A field that is newer than the folder takes its default."""
        fields = json.loads((folder / "pipeline.json").read_bytes())
        if fields["units"] == "subwords":
            fields["subword_model"] = (folder / "subwords.model").read_bytes()
        if (folder / "words.txt").exists():
            fields["familiar"] = (folder / "words.txt").read_bytes().decode()
        return stored(cls, fields)

    @cached_property
    def _subwords(self) -> Subwords | PretrainedSubwords:
        if library := self.pretrained:
            return PretrainedSubwords(
                library, self.subword_model, self.vocabulary, self.tag, self.trimmed
            )
        return Subwords(self.subword_model)

    @cached_property
    def _familiar(self) -> frozenset[str]:
        return frozenset(self.familiar.split())

    def _split(self, line: str) -> list[str]:
        if self.units == "characters":
            return list(line)
        if self.units == "words" and not self.pretokenized:
            return split_words(line, self.language, chinese=self.chinese)
        if self.placeholders:
            line = line.translate(_SPACED_PLACEHOLDERS)
        if self.pretokenized and self.is_source and self.entries:
            # Raw text may reach a model that was trained on tokenised text.
            return [word for chunk in line.split() for word in self._known_or_split(chunk)]
        return line.split()

    def _known_or_split(self, chunk: str) -> list[str]:
        if chunk in self.vocabulary:
            return [chunk]
        return split_words(chunk, self.language, chinese=self.chinese)
