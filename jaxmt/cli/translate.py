"""`jaxmt translate`"""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import Annotated

import typer

import jaxmt
from jaxmt.cli import options
from jaxmt.errors import UserError
from jaxmt.io.documents.formats import Format, document_format
from jaxmt.io.documents.translating import translate_file
from jaxmt.io.files import iter_chunks
from jaxmt.io.nbest import nbest_rows
from jaxmt.io.testsets import source_chunks
from jaxmt.io.writing import check_outputs, is_interactive, read_ahead, write_lines, write_text
from jaxmt.nbest import NBest, first_choices
from jaxmt.runtime.memory import collect_rarely, keep_freed_memory
from jaxmt.store.manifest import is_export


def translate(
    models: options.Models,
    source: options.Input = None,
    output: options.Output = None,
    format: Annotated[
        Format | None, typer.Option(help="Of the input. By default it follows the suffix.")
    ] = None,
    beam: options.Beam = None,
    nbest: Annotated[
        int | None, typer.Option(help="Print rows of line, rank, score and text.")
    ] = None,
    batch_size: options.BatchSize = None,
    max_len_a: Annotated[
        float | None, typer.Option(help="An output has at most A * source tokens + B tokens.")
    ] = None,
    max_len_b: Annotated[int | None, typer.Option(help="See --max-len-a.")] = None,
    length_penalty: Annotated[
        float | None, typer.Option(help="A score is log-probability / length ** this.")
    ] = None,
    temperature: Annotated[
        float | None, typer.Option(help="Sample at this temperature, and do not search.")
    ] = None,
    top_k: Annotated[
        int | None, typer.Option(help="Sample from only this many likeliest tokens.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Of the sampling.")] = None,
    shortlist: options.Shortlist = None,
    glossary: options.Glossary = None,
    memory: options.Memory = None,
    names: options.Names = None,
    keep: options.Keep = None,
    raw: options.Raw = None,
    replace_unknown: options.ReplaceUnknown = None,
    weights: options.Weights = None,
    mixing: options.Mixing = "probabilities",
    precision: options.Precision = "auto",
    direction: options.Direction = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    separator: options.Separator = None,
) -> None:
    """Translate text, a line out for each line in, or a document such as a PO or SRT file."""
    check_outputs([output], [source, *filter(None, [glossary, memory]), *models])

    keep_freed_memory(one_arena=not is_export(models[0]))
    collect_rarely()

    from jaxmt.inference.translation import report_faults

    translator = jaxmt.load_translator(
        *models,
        weights=weights,
        mixing=mixing,
        precision=precision,
        glossary=glossary,
        names=names,
        replace_unknown=replace_unknown,
        raw=raw,
        keep=keep or (),
        memory=memory,
        encoding=encoding,
        columns=columns,
        separator=separator,
        direction=direction,
    )
    n = 1 if nbest is None else nbest
    config = translator.decode_config(
        n,
        beam=beam,
        max_len_a=max_len_a,
        max_len_b=max_len_b,
        length_penalty=length_penalty,
        temperature=temperature,
        top_k=top_k,
        seed=seed,
        shortlist=shortlist,
    )
    settings = {"batch_size": batch_size, **asdict(config)}
    if document := document_format(source, format, encoding):
        if nbest is not None:
            raise UserError("A document has no place for --nbest; drop it, or add --format text.")
        write_text(output, translate_file(translator, source, document, encoding, **settings))
        return

    def translated() -> Iterator[list[NBest]]:
        first_line, ahead = 1, not is_interactive(source, output)
        chunks = (iter_chunks if format else source_chunks)(source, encoding)
        chunks = read_ahead(chunks, source, output)
        for translations in translator.stream(
            chunks, n, ahead=ahead, scored=bool(nbest), **settings
        ):
            report_faults(translations, first_line)
            first_line += len(translations)
            yield [translation.candidates for translation in translations]

    if nbest is None:  # a chunk at a time, since each write to a stream is flushed
        write_lines(output, ("\n".join(first_choices(each)) for each in translated() if each))
    else:
        write_lines(output, nbest_rows(chain.from_iterable(translated())))
