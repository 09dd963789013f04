"""Markdown's inline syntax: where its codes lie, and writing text that is read as text."""

import re
from collections.abc import Callable
from typing import NamedTuple

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType

from jaxmt.io.documents.document import CLOSES, OPENS, Code, Piece, Pieces, with_markup
from jaxmt.io.documents.templates import TEMPLATE, is_value
from jaxmt.text.script import HAN

COMPONENT = regex.compile(
    r"""</?[A-Z][a-z][\w.]*+(?:\s(?:"[^"\n]*+"|'[^'\n]*+'|(?P<code>\{(?:[^{}]++|(?&code))*+\})"""
    r"|[^<>{}])*+|/)?>"
)
"""A tag of MDX, whose attributes may be JavaScript."""

# What sites add to CommonMark, and would no longer recognise if it were translated or escaped.
_EXTENSIONS = {
    "own line": r"(?m:^) *(?:\[![A-Za-z]+\][+-]?|:::.*)",  # alerts and containers
    # A task's box and a heading's anchor.
    "edge": r"\A\[[ xX]\] |(?:\[\[[^\[\]\n]+\]\]|\{[:#.][^{}\n]*\}|\{/\*.*\*/\})\Z",
    "literal": (
        r"\[\[[^\[\]\n]+\]\]|\[\^[^\[\]\s]+\]|:[a-z][a-z0-9_+-]*:(?![A-Za-z0-9])"
        r"|\{[\w:-]+\}`[^`]+`"
        r"|\$\$[^$]+\$\$|\$(?=\S)[^$\n]+(?<=\S)\$(?!\d)|\\\\?\(.{1,500}?\\\\?\)"
    ),
}
_EXTENSION = re.compile("|".join(f"({pattern})" for pattern in _EXTENSIONS.values()))
_URL = r"(?:https?://|www\.)(?:[!#-'*-;=?-Z\\^_a-~]|\([!-'*-~]*\))+(?<![.,:;!?*_~'])"
# CommonMark sees no bold in **注意：**请, so its asterisks are kept as a pair of plain ones.
_UNPARSED = re.compile(rf"{_URL}|(?<!\\)(\*\*)(?=[^*]*[{HAN}])[^*\s][^*]*\*\*")
_SYNTAX = re.compile(
    r"[\\`*\[\]<|~{}$]|&(?=#?\w+;|#?\w*\Z)|(?<![^\W_])_|_(?![^\W_])|#(?=#*\s*\Z)"
    r"|:(?=//)|(?<=www)\."
)
_BLOCK_START = re.compile(r"\A\s*(?:\d+(?=[.)](?:\s|\Z))|(?=[-+=#>:!]))")


class Span(NamedTuple):
    """Some inline markup. `kind` is a key of `_EXTENSIONS`, or the type of markdown-it's token."""

    start: int
    end: int
    kind: str
    label_end: int = 0  # for a link or an image, where its `]` is


def inline_parser() -> MarkdownIt:
    """A parser for `spans`. markdown-it gives no places within a block, so we watch its rules."""
    parser = MarkdownIt("commonmark").enable("strikethrough").disable("fragments_join")
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.inline.ruler.before("text", "extension", _extension)
    rules = zip(
        parser.inline.ruler.get_active_rules(), parser.inline.ruler.getRules(""), strict=True
    )
    for name, rule in list(rules):
        if name not in ("text", "entity"):
            parser.inline.ruler.at(name, _watched(name, rule))
    return parser


def spans(parser: MarkdownIt, text: str, references: EnvType) -> list[Span]:
    """The markup in a block's inline text, in order. A link's own text may hold more."""
    env: EnvType = {"references": references, "text": text, "matches": []}
    parser.inline.parse(text, parser, env, [])
    found = []
    for rule, start, end, tokens, label_end in env["matches"]:
        if rule in ("emphasis", "strikethrough"):
            found += _delimiters(tokens, start, end)
        elif rule == "link":
            found += [Span(start, start + 1, "link_open"), Span(label_end, end, "link_close")]
        elif tokens and tokens[-1].type not in ("text", "text_special", "softbreak"):
            found.append(Span(start, end, tokens[-1].type, label_end))
    return _with_unparsed(text, sorted(found))


def write(pieces: Pieces) -> list[Piece]:
    """The pieces with their text escaped, and spaced so that emphasis is still emphasis."""
    written: list[Piece] = []
    for index, piece in enumerate(pieces):
        if isinstance(piece, Code) and piece.name == "stars":
            written.append(r"\*\*")
            continue
        if isinstance(piece, Code):
            # Two code spans, or two references, that touch would be read as one.
            joint = with_markup(written[-1:])[-1:] + piece.markup[0]
            written += (
                [" ", piece] if joint in ("``", "][") and piece.nesting != CLOSES else [piece]
            )
            continue
        text = _SYNTAX.sub(r"\\\g<0>", piece).replace("\\|", "&#124;")  # or it may make a table
        if text.endswith("!") and with_markup(pieces[index + 1 : index + 2]).startswith("["):
            text = f"{text[:-1]}\\!"
        if not index:
            text = _BLOCK_START.sub(r"\g<0>\\", text)
        elif with_markup([pieces[index - 1]]).endswith("]") and text[0] in "(:":
            text = f"\\{text}"
        written.append(text)
    return _spaced(written)


def _spaced(pieces: list[Piece]) -> list[Piece]:
    """The pieces with a space wherever a code would not be recognised without one.

    Emphasis cannot have a space just inside it, nor a letter outside and punctuation inside.
    """

    def set_off(index: int, side: int, touches: Callable[[str], bool]) -> None:
        at = index + side
        if (
            0 <= at < len(pieces)
            and isinstance(text := pieces[at], str)
            and touches(text[::side][:1])
        ):
            pieces[at] = f" {text}" if side > 0 else f"{text} "

    for index, code in enumerate(pieces):
        if isinstance(code, Code) and code.name == "url":
            set_off(index, -1, lambda before: before not in " (")
            set_off(index, 1, lambda after: after not in " .,:;!?)")
        elif isinstance(code, Code) and code.name in ("em", "strong", "s"):
            at = index + code.nesting
            inside = with_markup(pieces[max(at, 0) : at + 1])[:: code.nesting][:1]
            if inside.isspace() and isinstance(text := pieces[at], str):
                pieces[at] = text.lstrip() if code.nesting == OPENS else text.rstrip()
            if code.markup[0] == "_" or not inside.isalnum():
                set_off(index, -code.nesting, str.isalnum)
    return pieces


def _extension(state: StateInline, silent: bool) -> bool:
    """An inline rule for the syntax that CommonMark lacks."""
    if silent or state.src[state.pos] not in "[{<$:!\\":
        return False
    place = state.src, state.pos
    if found := _EXTENSION.match(*place):
        kind = list(_EXTENSIONS)[(found.lastindex or 1) - 1]
    elif found := TEMPLATE.match(*place):
        kind = "literal" if is_value(found[0]) else "edge"
    elif found := COMPONENT.match(*place):
        kind = "html_inline"
    if not found or found.end() > state.posMax:
        return False
    state.push(kind, "", 0)
    state.pos = found.end()
    return True


def _watched(
    name: str, rule: Callable[[StateInline, bool], bool]
) -> Callable[[StateInline, bool], bool]:
    def run(state: StateInline, silent: bool) -> bool:
        start, first = state.pos, len(state.tokens)
        if not rule(state, silent):
            return False
        if not silent and state.src is state.env["text"]:  # an image's text is parsed apart
            label_end = 0
            if name in ("link", "image"):
                label_end = state.md.helpers.parseLinkLabel(state, start + (name == "image"))
            state.env["matches"].append((name, start, state.pos, state.tokens[first:], label_end))
        return True

    return run


def _delimiters(tokens: list[Token], start: int, end: int) -> list[Span]:
    """The emphasis in a run of `*`, `_` or `~~`, whose tokens have by now been paired."""
    if any(token.type.startswith("s_") for token in tokens):
        opens = any(token.type == "s_open" for token in tokens)
        return [Span(end - 2, end, "s_open") if opens else Span(start, start + 2, "s_close")]
    ranges = {"em_open": (0, 1), "em_close": (0, 1), "strong_open": (-1, 1), "strong_close": (0, 2)}
    return [
        Span(at + ranges[token.type][0], at + ranges[token.type][1], token.type)
        for at, token in enumerate(tokens[start - end :], start)
        if token.type in ranges
    ]


def _with_unparsed(text: str, markup: list[Span]) -> list[Span]:
    """The spans, and those for the bare URLs and Chinese bold text between them."""
    found, start = [], 0
    for span in [*markup, Span(len(text), len(text), "")]:
        for match in _UNPARSED.finditer(text, start, span.start):
            first, last = match.span()
            bold = [Span(first, first + 2, "stars_open"), Span(last - 2, last, "stars_close")]
            found += bold if match[1] else [Span(first, last, "url")]
        found.append(span)
        start = span.end
    return found[:-1]
