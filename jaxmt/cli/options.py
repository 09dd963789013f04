"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Input = Annotated[
    Path | None, typer.Option("--input", "-i", help="Read this file, not standard input.")
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write this file, not standard output.")
]
Encoding = Annotated[
    str | None,
    typer.Option(help="Encoding of the input. By default a file's is detected; a pipe is UTF-8."),
]
Direction = Annotated[
    str | None,
    typer.Option(
        metavar="SOURCE-TARGET",
        help="The languages, such as zh-en or en-zh. A model of others is refused.",
    ),
]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="SOURCE,TARGET",
        help="A table's columns, by number or heading. By default, guessed.",
    ),
]
Separator = Annotated[
    str | None,
    typer.Option(help="What separates a table's cells, such as ';' or tab. By default, guessed."),
]
BatchSize = Annotated[
    int | None, typer.Option(help="The most lines in a batch. By default it suits the device.")
]
Weights = Annotated[
    list[float] | None, typer.Option("--weight", help="A model's weight; give one for each model.")
]
Mixing = Annotated[
    Literal["probabilities", "log-probabilities"], typer.Option(help="What an ensemble averages.")
]
Precision = Annotated[
    Literal["auto", "float32", "bfloat16"],
    typer.Option(help="Of the products. auto is float32 on a CPU, and bfloat16 elsewhere."),
]
Beam = Annotated[int | None, typer.Option(help="By default, the model's own.")]
Shortlist = Annotated[
    bool | None,
    typer.Option(
        "--shortlist/--no-shortlist",
        help="Score only each line's likely words, if the model lists them. Off with --raw.",
        show_default=False,
    ),
]
Glossary = Annotated[
    Path | None,
    typer.Option(help="A table, TBX or TMX file of terms, and the translations to use."),
]
Memory = Annotated[
    Path | None,
    typer.Option(help="A translation memory, whose exact matches are used in place of the model."),
]
Names = Annotated[
    Path | None,
    typer.Option(metavar="MODEL", help="A transliterator, to spell the names in sentences."),
]
Keep = Annotated[
    list[str] | None,
    typer.Option(metavar="REGEX", help="Copy whatever this matches. Repeat for more patterns."),
]
Raw = Annotated[
    bool | None,
    typer.Option(
        "--raw/--no-raw",
        help="The model alone: no splitting, protecting, repairing or restyling.  "
        "[default: raw only for models from fairseq]",
        show_default=False,
    ),
]
ReplaceUnknown = Annotated[
    bool | None,
    typer.Option(
        "--replace-unknown/--no-replace-unknown",
        help="Fill a word model's unknown words from the source. Off for imported models.",
        show_default=False,
    ),
]
Models = Annotated[
    list[str],
    typer.Argument(
        metavar="MODEL...",
        help="A model folder, hf:NAME, RUN:best, RUN:last, RUN:STEP or RUN:avg5. "
        "Several are an ensemble.",
    ),
]
