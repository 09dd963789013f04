"""The command table, and the one place where a user's mistake becomes exit status 2."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from jaxmt.cli.check import check
from jaxmt.cli.clean import clean
from jaxmt.cli.combine import combine
from jaxmt.cli.configs import configs
from jaxmt.cli.evaluate import evaluate
from jaxmt.cli.export import export
from jaxmt.cli.import_fairseq import import_fairseq
from jaxmt.cli.run import run
from jaxmt.cli.score import score
from jaxmt.cli.serve import serve
from jaxmt.cli.translate import translate
from jaxmt.cli.transliterate import transliterate
from jaxmt.errors import UserError, cause_of
from jaxmt.runtime.memory import leave_accelerator, share_accelerator

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"jaxmt {version('jaxmt')}")
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Train, fuse and combine Chinese-English translators."""
    # Every other command must be able to run beside a training.
    if context.invoked_subcommand in ("export", "import-fairseq"):
        leave_accelerator()
    elif context.invoked_subcommand != "run":
        share_accelerator()


for command in (
    run,
    configs,
    clean,
    check,
    translate,
    score,
    transliterate,
    serve,
    evaluate,
    combine,
    export,
    import_fairseq,
):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    gc.set_threshold(200_000)  # imports and n-best lists make many objects, in few cycles
    atexit.register(gc.freeze)  # so that exiting does not search them all for cycles
    try:
        app(arguments, prog_name="jaxmt")
    except UserError as error:
        _fail(str(error))
    except OSError as error:  # a full disk or a lack of permission, wherever it is met
        _fail(f"Cannot use {error.filename or 'a file'}: {cause_of(error)}.")


def _fail(message: str) -> NoReturn:
    print(f"jaxmt: {message}", file=sys.stderr)
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again as it exits, and complain of it
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(2)
