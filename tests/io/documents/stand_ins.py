"""Translators whose output is known, and the structure of each format by another parser."""

import re
from types import SimpleNamespace

from jaxmt.io.documents.document import Languages
from jaxmt.io.documents.formats import parse_document
from jaxmt.io.documents.translating import translate
from jaxmt.nbest import Hypothesis

_WORD_OR_KEPT = re.compile(r"(<[^<>]*>|%\S*?[a-zA-Z%]|\{\w*\}|&#?\w+;|\$\w+)|[A-Za-z]+")


class StandIn:
    """A translator that applies a function to each line, and records what it was given."""

    def __init__(self, function, source="en", target="zh"):
        self.function, self.source, self.target, self.given = function, source, target, []

    def search(self, lines, n=1):
        self.given += lines
        return [
            SimpleNamespace(candidates=[Hypothesis(self.function(line), 0.0)], warnings=[])
            for line in lines
        ]


def word_by_word(function):
    """Changes each word, and keeps tags and format strings as a real translator does."""
    return lambda line: _WORD_OR_KEPT.sub(lambda found: found[1] or function(found[0]), line)


unchanged = str
upper_case = word_by_word(str.upper)


def chinese_like(line):
    """A character for each word, with no spaces."""
    return word_by_word(lambda word: chr(0x4E00 + sum(word.encode()) % 500))(line).replace(" ", "")


def from_table(table):
    return table.__getitem__


def translated(text, format, function=upper_case, source="en", target="zh"):
    document = parse_document(text, format, "file", Languages(source, target))
    return translate(document, StandIn(function).search)


def given(text, format, source="en"):
    """What the model is asked to translate."""
    model = StandIn(unchanged)
    translate(parse_document(text, format, "file", Languages(source, "zh")), model.search)
    return model.given
