"""Text in capitals, brought to the case that a model learnt its words in."""

import re
from collections.abc import Callable

_CAPITALS = re.compile(r"\b[A-Z]+(?:['’][A-Z]+)?\b(?:[^\w.!?]{1,3}[A-Z]+(?:['’][A-Z]+)?\b)*")
_HAS_CAPITALS = re.compile(r"[A-Z]{2}")
_WORD = re.compile(r"[A-Z]+(?:['’][A-Z]+)?")
_SENTENCE_START = re.compile(r"(?:^|[.!?]\s|\n)\W*$")
_LONG = 5  # letters; a shorter word that the model does not know is taken for an acronym


def truecase(text: str, knows: Callable[[str], bool]) -> str:
    """The text, at the same length, with words that are merely shouted in their ordinary case.

    Acronyms stay, and so do words that the model `knows` in capitals, where it reads them so.
    """
    if not _HAS_CAPITALS.search(text):
        return text
    all_capitals = text.isupper()

    def recased(run: re.Match[str]) -> str:
        is_shouted = all_capitals or " " in run[0]
        if not (is_shouted or (len(run[0]) > 3 and not knows(run[0]))):
            return run[0]
        cased = _WORD.sub(lambda word: _ordinary(word[0], knows, all_capitals), run[0])
        starts = _SENTENCE_START.search(text[max(0, run.start() - 8) : run.start()])
        return cased[0].upper() + cased[1:] if starts else cased

    return _CAPITALS.sub(recased, text)


def _ordinary(word: str, knows: Callable[[str], bool], all_capitals: bool) -> str:
    stem = re.split("['’]", word)[0]
    if stem == "I" or (knows(stem.capitalize()) and not knows(stem.lower())):
        return word.capitalize()
    if stem == "OK" or (len(stem) > 1 and knows(stem) and not all_capitals):
        return word
    return word.lower() if knows(stem.lower()) or (all_capitals and len(stem) >= _LONG) else word
