"""Removing what a language model writes around a translation, as in `Translation: "..."`.

Voting alone keeps much of it, since words that nobody contests cost little.
"""

import re
from collections.abc import Sequence

_LABEL = re.compile(r'(?P<label>[^:："“]{0,80}[^\d\s:："“])[:：](?!//)[*\s]*(?=\S)')
_NOTE = re.compile(r"\s(?:[(（\[](?:Note|注)|Explanation)[:：].*")
_ANNOUNCEMENT = re.compile("translat|翻译|译文|^(?:english|chinese|英文|中文|output|answer)$")
_QUOTED = re.compile(r'["“`](?P<text>.+)["”`]')
_CLOSES_FIRST = re.compile(r'[^"“”]*[^\s"“”]["”]')  # the inside of "Go," he said, "now."
_WORD = re.compile(r"[a-z]{3,}|[^\W\d_a-z]")


def unwrapped(text: str, others: Sequence[str]) -> str:
    """The text without a label, a closing note or enclosing quotation marks that others lack.

    `others` holds the other systems' answers for the same line.
    """
    if _NOTE.search(text) and not all(map(_NOTE.search, others)):
        text = _NOTE.sub("", text)
    if (label := _LABEL.match(text)) and (plain := _unlabelled(label["label"], others)):
        text, others = text[label.end() :], plain
    quoted = _QUOTED.fullmatch(text.strip())
    if quoted and others:
        inner = quoted["text"]
        is_contested = not _CLOSES_FIRST.match(inner) and not any(map(_opens_quotation, others))
        if is_contested or _opens_quotation(inner):  # the latter is a quotation quoted again
            return inner
    return text


def _unlabelled(label: str, others: Sequence[str]) -> Sequence[str]:
    """The answers that show the label to be no part of the translation, as `Mary:` would be.

    One is enough if the label announces a translation. Any other short label takes them all,
    and at least two.
    """
    if announced := _ANNOUNCEMENT.findall(label.lower()):
        reach = len(label) + 10
        return [each for each in others if announced[0] not in each[:reach].lower()]
    words, said = _WORD.findall(label.lower()), " ".join(others).lower()
    is_said = any(map(_LABEL.match, others)) or any(word in said for word in words)
    return others if 0 < len(words) <= 2 <= len(others) and not is_said else []


def _opens_quotation(text: str) -> bool:
    return text.lstrip().startswith((*"\"“`'‘「",))
