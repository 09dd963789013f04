"""Telling a list of names from sentences, quickly and with few imports."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from jaxmt.io.exchange import NEWS_ROOTS, root_element
from jaxmt.io.files import iter_lines
from jaxmt.text.script import HAN

_CELL_BREAK = re.compile('[\t,;|"]')
_CHINESE_NAME = re.compile(f"[{HAN}][{HAN}·•・ /、；-]{{0,30}}").fullmatch
_OTHER_NAME = re.compile(f"(?:[^\\W\\d_{HAN}]|[ '’/-]|(?<!\\w\\w)\\.){{1,60}}").fullmatch


def is_name_list(path: Path, encoding: str | None) -> bool:
    """NEWS XML, or a table in which most rows pair a Chinese name with an alphabetic one."""
    if not path.is_file():  # a pipe can be read only once
        return False
    if root_element(path, encoding) in NEWS_ROOTS:
        return True
    return holds_pairs([*islice(iter_lines(path, encoding), 200)])


def holds_pairs(lines: Sequence[str]) -> bool:
    rows = [[*filter(None, map(str.strip, _CELL_BREAK.split(line)))] for line in lines]
    pairs = sum(any(map(_CHINESE_NAME, row)) and any(map(_OTHER_NAME, row)) for row in rows)
    return 2 * pairs >= max(sum(map(bool, rows)), 1)
