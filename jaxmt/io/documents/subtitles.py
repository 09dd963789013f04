"""SubRip and WebVTT. Only the text of cues changes."""

import html
import re
from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from pysubs2.formats.subrip import SubripFormat
from pysubs2.formats.webvtt import WebVTTFormat

from jaxmt.io.documents.document import (
    CLOSES,
    OPENS,
    Code,
    Document,
    Edit,
    Piece,
    Pieces,
    Segment,
    Splicer,
    Translations,
    escaped,
    has_letters,
    merged,
    partners,
    pieces_between,
    plain_text,
    trimmed,
)
from jaxmt.io.documents.line_breaking import share_out, width
from jaxmt.text.script import has_han, is_chinese, means_chinese

_LINE_COLUMNS = 42
_LONGEST_PAUSE = 2000  # milliseconds, within a sentence
_LONGEST_SENTENCE = 400  # characters, since automatic captions never end one

_STYLE = re.compile(r"<(/?)([A-Za-z]\w*|\d[\d:.]+)[^<>]{0,200}>|\{\\[^{}]{0,200}\}|\\[Nh]")
_DECORATION = re.compile(r"(?:[-‐–—－♪♫#\s]|>>|&gt;&gt;)*")
_NEW_TURN = re.compile(r"[-‐–—－♪♫#(\[（【]|>>|[A-Z][A-Z .]+:")
_SENTENCE_END = re.compile(r"""(?:[.!?。！？…]["'”’」』]?|[)\]）】♪♫])\Z""")
_TIME_LIKE = re.compile(r"\s*\d+:\d+:\d+\S*\s*[-–—>]")


class _Cue(NamedTuple):
    start: int  # milliseconds
    end: int
    lines: list[tuple[int, int]]  # ranges of the text


class _Run(NamedTuple):
    """Lines of one cue that belong to one sentence, without the styling around them."""

    cue: _Cue
    start: int
    end: int
    pieces: list[Piece]
    line_count: int
    new_turn: bool


class _Subtitles(Document):
    """Sentences are gathered from the cues, translated whole and shared out again."""

    reader: ClassVar[type[SubripFormat]]  # only for times: its writer renumbers and restyles

    @staticmethod
    @abstractmethod
    def escape(text: str) -> str: ...

    @staticmethod
    def unescape(text: str) -> str:
        return text

    @abstractmethod
    def is_label(self, line: str, starts_block: bool) -> bool:
        """Whether a line before a cue's times is its number or name."""

    @abstractmethod
    def continues_cue(self, line: str, number: int) -> bool:
        """Whether a block with no times is more text of the last cue. Raises if it is damaged."""

    def parse(self) -> None:
        runs = [run for cue in self._in_source_language([*self._cues()]) for run in self._runs(cue)]
        ended = sum(bool(_SENTENCE_END.search(plain_text(run.pieces))) for run in runs)
        punctuated = ended >= len(runs) / 5
        sentences: list[list[_Run]] = []
        for run in runs:
            if sentences and _continues(sentences[-1], run, punctuated):
                sentences[-1].append(run)
            else:
                sentences.append([run])
        self._sentences = {
            Segment(self.line_at(runs[0].start), _joined(runs)): runs for runs in sentences
        }
        self.segments = list(self._sentences)

    def render(self, translations: Translations) -> str:
        edits = []
        for segment, pieces in translations.items():
            if pieces == segment.pieces:
                continue
            runs = self._sentences[segment]
            shares = share_out(pieces, [width(plain_text(run.pieces)) for run in runs])
            for index, run in enumerate(runs):
                # With fewer words than cues, the last words stay on the screen.
                share = shares[index] if index < len(shares) else [plain_text(shares[-1])]
                edits.append(Edit(run.start, run.end, self._wrapped(share, run)))
        return Splicer(self.text, edits).whole()

    def _wrapped(self, pieces: Pieces, run: _Run) -> list[Piece]:
        most = max(run.line_count, 2 if len(run.cue.lines) == 1 else 1)
        count = min(most, -(-width(plain_text(pieces)) // _LINE_COLUMNS))
        lines = share_out(pieces, [1] * max(1, count))
        return [piece for line in lines for piece in (self.newline, *escaped(line, self.escape))][
            1:
        ]

    def _cues(self) -> Iterator[_Cue]:
        lines = self.line_end.split(self.text)
        cue, in_cue = None, False
        for index, line in enumerate(lines):
            starts_block = not index or not lines[index - 1].strip()
            if self._holds_times(lines, index):
                yield from filter(None, [cue])
                cue, in_cue = _Cue(*self._times(line, index + 1), []), True
            elif line.strip():
                if self._holds_times(lines, index + 1) and self.is_label(line, starts_block):
                    continue
                if starts_block:
                    in_cue = self.continues_cue(line, index + 1)
                if in_cue and not cue:
                    raise self.damaged(index + 1, "has text before the times of any cue")
                if in_cue and cue:
                    start = self.line_starts[index]
                    cue.lines.append(trimmed(self.text, start, start + len(line)))
        yield from filter(None, [cue])

    def _holds_times(self, lines: list[str], index: int) -> bool:
        """Whether a line has a cue's times, or damaged ones where times are due."""
        if index >= len(lines) or not ("-->" in lines[index] or _TIME_LIKE.match(lines[index])):
            return False
        before = ["", "", *lines[max(0, index - 2) : index]][-2:]
        is_due = not before[1].strip() or not (before[0].strip() or "-->" in before[1])
        return is_due or (
            "-->" in lines[index] and bool(self.reader.TIMESTAMP.match(lines[index].strip()))
        )

    def _times(self, line: str, number: int) -> tuple[int, int]:
        sides = [self.reader.TIMESTAMP.match(side.strip()) for side in line.split("-->")]
        times = [self.reader.timestamp_to_ms(side.groups("")) for side in sides if side]
        if len(times) != 2:
            example = " --> ".join(map(self.reader.ms_to_timestamp, (1000, 3500)))
            raise self.damaged(number, f"should hold a cue's times, as in {example}")
        return times[0], times[1]

    def _in_source_language(self, cues: list[_Cue]) -> list[_Cue]:
        """The cues, but if most are bilingual, without their lines in the other language."""
        chinese = {line: has_han(self.text[slice(*line)]) for cue in cues for line in cue.lines}
        bilingual = sum(len({chinese[line] for line in cue.lines}) == 2 for cue in cues)
        if not self.languages.source or 2 * bilingual <= len(cues):
            return cues
        wanted = means_chinese(self.languages.source)
        return [
            cue._replace(lines=[line for line in cue.lines if chinese[line] == wanted])
            for cue in cues
        ]

    def _runs(self, cue: _Cue) -> list[_Run]:
        """The cue's text, cut where a line has styling or a speaker of its own."""
        runs: list[_Run] = []
        for start, end in cue.lines:
            run = self._run(cue, start, end)
            if not has_letters(plain_text(run.pieces)):
                continue
            if runs and not run.new_turn and self.text[runs[-1].end : run.start].isspace():
                last = runs.pop()
                pieces, count = _joined([last, run]), last.line_count + 1
                run = last._replace(end=run.end, pieces=pieces, line_count=count)
            runs.append(run)
        return runs

    def _run(self, cue: _Cue, line_start: int, end: int) -> _Run:
        codes = [
            Code(tag[0], tag.start(), CLOSES if tag[1] else OPENS, tag[2] or "")
            for tag in _STYLE.finditer(self.text, line_start, end)
        ]
        partner = {codes[a]: codes[b] for a, b in partners(codes).items()}
        start, closers = line_start, set(partner.values())
        while True:
            start, end = trimmed(self.text, _DECORATION.match(self.text, start, end).end(), end)  # type: ignore[union-attr]
            end = start + len(self.text[start:end].rstrip("♪♫ "))
            opens, closes = codes and codes[0].start == start, codes and codes[-1].end == end
            if opens and closes and partner.get(codes[0]) is codes[-1]:
                start, end = codes.pop(0).end, codes.pop().start
            elif opens and codes[0] not in partner:
                start = codes.pop(0).end
            elif closes and codes[-1] not in closers:
                end = codes.pop().start
            else:
                break
        margin = self.text[line_start:start]
        pieces = pieces_between(self.text, start, end, codes, self.unescape)
        opening = self.unescape(_STYLE.sub("", margin)).lstrip() + plain_text(pieces)
        new_turn = bool(_NEW_TURN.match(opening) or re.search(r"<v\b", margin))
        return _Run(cue, start, end, pieces, 1, new_turn)


class SubRip(_Subtitles):
    reader = SubripFormat

    @staticmethod
    def escape(text: str) -> str:
        """SubRip has no escapes, so what would be read as markup gets a look-alike."""
        text = text.replace("-->", "→").replace("<", "＜")
        return re.sub(r"\{(?=\\|\w:)", "｛", re.sub(r"\\(?=[Nnh])", "＼", text))

    def is_label(self, line: str, starts_block: bool) -> bool:
        return starts_block or line.strip().isdigit()

    def continues_cue(self, line: str, number: int) -> bool:
        if line.strip().isdigit():
            raise self.damaged(number, "numbers a cue that has no times")
        return bool(line.strip("\x1a\ufeff"))


class WebVtt(_Subtitles):
    reader = WebVTTFormat

    @staticmethod
    def unescape(text: str) -> str:
        return html.unescape(text)

    @staticmethod
    def escape(text: str) -> str:
        return html.escape(text, quote=False)

    def parse(self) -> None:
        if not self.text.startswith("WEBVTT"):
            raise self.damaged(1, "should be WEBVTT")
        super().parse()

    def is_label(self, line: str, starts_block: bool) -> bool:
        return starts_block

    def continues_cue(self, line: str, number: int) -> bool:
        if re.match(r"(WEBVTT|NOTE|STYLE|REGION)\b", line):
            return False
        # Only an empty line ends a cue; one of spaces does not.
        if self.text[self.line_starts[number - 2]] not in "\r\n":
            return True
        raise self.damaged(number, "begins a block that has no times and is no NOTE or STYLE")


def _continues(sentence: list[_Run], run: _Run, punctuated: bool) -> bool:
    """Whether `run` goes on with the sentence. Many subtitles have no final punctuation at all."""
    before, after = plain_text(sentence[-1].pieces), plain_text(run.pieces)
    trails_off = before.endswith(("...", "…")) and after.lstrip(".… ")[:1].islower()
    return (
        not run.new_turn
        and (trails_off or not _SENTENCE_END.search(before))
        and (punctuated or after[:1].islower() or before.endswith((",", "，", "、")))
        and run.cue.start - sentence[-1].cue.end <= _LONGEST_PAUSE
        and sum(len(plain_text(each.pieces)) for each in sentence) < _LONGEST_SENTENCE
        and not any(map(_has_unpartnered_codes, (sentence[-1].pieces, run.pieces)))
    )


def _has_unpartnered_codes(pieces: Pieces) -> bool:
    """Such a code, as a karaoke time is, must not move to another cue."""
    return sum(isinstance(piece, Code) for piece in pieces) > 2 * len(partners(pieces))


def _joined(runs: list[_Run]) -> list[Piece]:
    """The runs as one line. Chinese takes no space at a line break."""
    gap = "" if is_chinese(plain_text(run.pieces) for run in runs) else " "
    return merged([piece for run in runs for piece in (gap, *run.pieces)][1:])
