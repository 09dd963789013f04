"""CommonMark, with GitHub's tables and footnotes, front matter, formulas and MDX's components."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, pairwise
from urllib.parse import unquote

import regex
from markdown_it import MarkdownIt
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from jaxmt.console import notice_lines
from jaxmt.io.documents import markdown_inline
from jaxmt.io.documents.document import (
    CLOSES,
    OPENS,
    STANDS_ALONE,
    Code,
    Piece,
    Pieces,
    Translations,
    escaped,
    plain_text,
    with_markup,
)
from jaxmt.io.documents.markup import HTML_TEXT, Event, MarkupDocument, Syntax, Tokenizer
from jaxmt.io.documents.templates import CODE_BLOCK

_LONGEST_DIRECTIVE = 20_000  # characters
_SCRIPT = re.compile(
    r"import\s.*(?:from\s+)?['\"][^'\"]+['\"];?$|export\s+(?:const|default|function)\b", re.M
)
_OTHER_FRONT_MATTER = re.compile(r"(?s:\+\+\+\s*\n.*?\n\+\+\+)|(?i:title):.*(?:\n\w+:.*)+")
_CONTENT_TAB = re.compile(r'(?m)^( *)===(?= ")')  # MkDocs's, which is laid out as an admonition is
# MDX's tags, Liquid's code, mkdocstrings, snippets, MyST's labels and abbreviations.
_DIRECTIVE = regex.compile(
    rf"{markdown_inline.COMPONENT.pattern}|{CODE_BLOCK}|::: [\w.]+(?:\n[ \t]+\w+:.*)(?:\n[ \t].*)*"
    r"|--8<--.*|\([\w.-]+\)=|\*\[[^\]\n]+\]:.*"
)
_FRAGMENT = re.compile(r"""(?:\]\(|\]: *|href=["'])#([^\s"')]+)""")
_TITLE = re.compile(r"""\s(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')\s*\)?\s*\Z""")
_TITLE_SYNTAX = Syntax(
    unescapeAll,
    lambda pieces: escaped(pieces, lambda text: re.sub(r"""["'\\&|{]""", r"\\\g<0>", text)),
)


class Markdown(MarkupDocument):
    line_end = re.compile(r"\r\n?|\n")

    def parse(self) -> None:
        super().parse()
        env: dict = {}
        tokens = _block_parser().parse(_CONTENT_TAB.sub(r"\1!!!", self.text), env)
        self._references = env.get("references", {})
        self._syntax = Syntax(unescapeAll, self._write, self._same_structure)
        self._labels: dict[Code, str] = {}
        self._heading_lines = {
            heading.map[0] + 1
            for heading, text in pairwise(tokens)
            if heading.type == "heading_open"
            and heading.map
            and not re.search(r"\{#|\[\[|<a ", text.content)
        }
        blocks = self._locate(tokens)
        front_matter = _OTHER_FRONT_MATTER.match(self.text)
        for kind, start, end in blocks:
            if front_matter and start < front_matter.end():
                continue
            if kind == "html_block":
                tokenizer = Tokenizer(self.content, start, end)
                self.add_block(start, tokenizer.stopped_at, [*tokenizer.events()], HTML_TEXT)
            elif not _SCRIPT.match(self.content, start, end):
                self._add_inline(start, end)
        for first, last in (reference["map"] for reference in self._references.values()):
            self._add_title(self._line_range(first)[0], self._line_range(last - 1)[1])

    def render(self, translations: Translations) -> str:
        # Sites make anchors from headings' text, and neither a link nor the structure may change.
        anchors = {
            re.sub(r"[^\w-]", "", plain_text(segment.pieces).lower().replace(" ", "-"))
            for segment, pieces in translations.items()
            if pieces != segment.pieces and segment.line in self._heading_lines
        }
        links = (link for link in _FRAGMENT.finditer(self.text) if unquote(link[1]) in anchors)
        notice_lines(
            "A link leads to a heading whose anchor changes with its text; give the heading an id",
            [self.line_at(link.start()) for link in links],
        )
        return super().render(translations)

    def _locate(self, tokens: list[Token]) -> list[tuple[str, int, int]]:
        """The range of each block's content. `content` loses the `>` that continue a quotation."""
        content = list(self.text.replace("\r\n", "\n ").replace("\r", "\n"))
        blocks, cursor = [], 0
        for parent, token in zip([None, *tokens], tokens, strict=False):
            if token.type not in ("inline", "html_block") or not (token.map and token.content):
                continue
            if parent and parent.type == "admonition_title_open":
                # Only a title in quotation marks is prose; any other is the admonition's kind.
                title = re.compile('"(.+)"').search(self.text, *self._line_range(token.map[0]))
                blocks += [(token.type, *title.span(1))] if title else []
                continue
            in_cell = parent and parent.type in ("th_open", "td_open")
            lines = (token.content.replace("|", "\\|") if in_cell else token.content).split("\n")
            ranges: list[tuple[int, int]] = []
            for number, line in enumerate(map(str.strip, lines), token.map[0]):
                start, end = self._line_range(number)
                # A row has several cells. Any other content ends its line, or nearly so.
                find = self.text.find if in_cell else self.text.rfind
                if line and (at := find(line, max(start, cursor), end)) >= 0:
                    if ranges:
                        content[start:at] = " " * (at - start)
                    ranges.append((at, cursor := at + len(line)))
            if ranges:
                blocks.append((token.type, ranges[0][0], ranges[-1][1]))
        self.content = "".join(content)
        return blocks

    def _line_range(self, index: int) -> tuple[int, int]:
        start, end, *_ = *self.line_starts[index : index + 2], len(self.text), len(self.text)
        return start, end

    def _add_inline(self, start: int, end: int) -> None:
        depth = len(self.open_elements)
        self.add_block(start, end, list(self._marks(start, end)), self._syntax)
        self.close_elements(depth)  # a stray <code> hides no more than its own paragraph

    def _marks(self, start: int, end: int) -> Iterator[Event | Code]:
        """The tags and codes in some inline text. Titles and `alt` become segments on the way."""
        opened = 0
        for span in self._spans(self.content[start:end]):
            first, last, label_end = start + span.start, start + span.end, start + span.label_end
            name, _, side = span.kind.partition("_")
            nesting = {"open": OPENS, "close": CLOSES}.get(side, STANDS_ALONE)
            if span.kind in ("hardbreak", "own line"):
                yield Event(first, last, "br")
                continue
            if span.kind == "html_inline":
                tags = Tokenizer(self.content, first, last).events()
                yield next(tags, Event(first, last))._replace(end=last)
                continue
            code = self.code(first, last, OPENS if span.kind == "edge" else nesting, name)
            if span.kind == "link_open":
                opened = last
            elif span.kind == "link_close":
                self._add_link_end(code, opened, first)
            elif span.kind == "image":
                self._add_link_end(code, first + 2, label_end)
                if code not in self._labels:
                    self._add_inline(first + 2, label_end)
            yield code

    def _add_link_end(self, code: Code, text_start: int, text_end: int) -> None:
        target = self.content[text_end : code.end]
        if target in ("]", "][]"):  # the text is the reference's label too
            self._labels[code] = " ".join(self.content[text_start:text_end].split())
        elif target.endswith(")"):
            self._add_title(text_end, code.end)

    def _add_title(self, start: int, end: int) -> None:
        if (title := _TITLE.search(self.content, start, end)) and self.open_elements[-1].is_prose:
            self.add_prose(*title.span(title.lastindex or 1), [], _TITLE_SYNTAX)

    def _spans(self, text: str) -> list[markdown_inline.Span]:
        return markdown_inline.spans(_inline_parser(), text, self._references)

    def _write(self, pieces: Pieces) -> list[Piece]:
        return [
            f"][{self._labels[piece]}]"
            if isinstance(piece, Code) and piece.name == "link" and piece in self._labels
            else piece
            for piece in markdown_inline.write(pieces)
        ]

    def _same_structure(self, source: Pieces, translation: Pieces) -> bool:
        """Whether the parser finds the same markup in both, as they would be written."""
        if source == translation or not any(isinstance(piece, Code) for piece in source):
            return True
        return self._outline(source) == self._outline(translation)

    def _outline(self, pieces: Pieces) -> Counter[tuple[str, int]]:
        """The kinds of markup, each with its depth."""
        kinds = [span.kind for span in self._spans(with_markup(self._write(pieces)))]
        depths = accumulate(kind.endswith("_open") - kind.endswith("_close") for kind in kinds)
        return Counter(zip(kinds, depths, strict=True))


_inline_parser = cache(markdown_inline.inline_parser)


@cache
def _block_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")
    parser.use(front_matter_plugin).use(dollarmath_plugin).use(admon_plugin).use(deflist_plugin)
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.block.ruler.before("html_block", "directive", _directive, {"alt": ["paragraph"]})
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    return parser


def _directive(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """A block rule that passes over a site's own syntax, where that has lines to itself."""
    start = state.bMarks[first] + state.tShift[first]
    tag = _DIRECTIVE.match(state.src, start, start + _LONGEST_DIRECTIVE)
    if not tag or state.is_code_block(first):
        return False
    end = first + tag[0].count("\n")
    if end >= last or state.src[tag.end() : state.eMarks[end]].strip():
        return False
    if not silent:
        state.line = end + 1
    return True
