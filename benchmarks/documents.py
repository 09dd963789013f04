"""What reading and writing each document format costs, at a usual size and at ten times that."""

import html
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace

import polib
import pysubs2

import jaxmt
from benchmarks.measure import Measurement, Row, Setup, in_fresh_process, timed
from jaxmt.io.writing import write_lines
from jaxmt.nbest import Hypothesis

USUAL = 5000  # sentences


class Reversing:
    """Stands in for a model, so that only the document's handling is timed."""

    source, target = "en", "en"

    def search(self, lines: Sequence[str], n: int) -> list[SimpleNamespace]:
        texts = (
            " ".join(word[::-1] if word.isalpha() else word for word in line.split())
            for line in lines
        )
        return [SimpleNamespace(candidates=[Hypothesis(text, 0)], warnings=[]) for text in texts]


def documents(lines: list[str]) -> dict[str, list[str]]:
    """The lines of a document for each suffix. A sentence's first word is marked up."""
    split = [(number, *html.escape(line).partition(" ")[::2]) for number, line in enumerate(lines)]
    subtitles = pysubs2.SSAFile()
    for number, first, rest in split:
        subtitles.append(
            pysubs2.SSAEvent(2000 * number, 2000 * number + 1900, text=f"{first} {rest}")
        )
    return {
        "po": [str(polib.POEntry(msgctxt=str(n), msgid=line)) for n, line in enumerate(lines)],
        "xlf": [
            '<xliff version="1.2"><file source-language="en"><body>',
            *(
                f'<trans-unit id="{number}"><source><g id="1">{first}</g> {rest}</source>'
                "</trans-unit>"
                for number, first, rest in split
            ),
            "</body></file></xliff>",
        ],
        "srt": [subtitles.to_string("srt")],
        "md": [f"[{first}](page.md) {rest}\n" for _, first, rest in split],
        "html": [f'<p><a href="page">{first}</a> {rest}</p>' for _, first, rest in split],
    }


def handling(path: Path) -> Measurement:
    return timed(lambda: jaxmt.translate_document(Reversing(), path))._replace(output=None)


def rows(setup: Setup) -> Iterator[Row]:
    sentences = jaxmt.read_lines(setup.data / "test.en")
    for count in USUAL, 10 * USUAL:
        lines = [f"{sentences[at % len(sentences)]} {at}." for at in range(count)]
        for suffix, document in documents(lines).items():
            write_lines(path := setup.scratch / f"document.{suffix}", document)
            remark = f"{path.stat().st_size / 1e6:.1f} MB"
            work = f"Handling .{suffix}, {count:,} sentences"
            yield Row(work, "s", in_fresh_process(handling, path), remark=remark)
