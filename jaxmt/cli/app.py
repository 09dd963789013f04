"""The command table, and the one place where a user's mistake becomes exit status 2."""

import gc
import sys
from collections.abc import Sequence

import typer

from jaxmt.cli.check import check
from jaxmt.cli.combine import combine
from jaxmt.cli.evaluate import evaluate
from jaxmt.cli.import_fairseq import import_fairseq
from jaxmt.cli.run import run
from jaxmt.cli.score import score
from jaxmt.cli.serve import serve
from jaxmt.cli.translate import translate
from jaxmt.cli.transliterate import transliterate
from jaxmt.errors import UserError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _root() -> None:
    """Train, fuse and combine Chinese-English translators."""


for command in (
    run,
    check,
    translate,
    score,
    transliterate,
    serve,
    evaluate,
    combine,
    import_fairseq,
):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    gc.set_threshold(200_000)  # imports and n-best lists make many objects, in few cycles
    try:
        app(arguments, prog_name="jaxmt")
    except UserError as error:
        print(f"jaxmt: {error}", file=sys.stderr)
        sys.exit(2)
