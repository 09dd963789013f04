"""The command table, and the one place where a user's mistake becomes exit status 2."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

import typer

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


for _name in ("run", "translate", "score", "evaluate", "combine", "import_fairseq"):
    if find_spec(f"jaxmt.cli.{_name}"):
        app.command()(getattr(import_module(f"jaxmt.cli.{_name}"), _name))


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, prog_name="jaxmt")
    except UserError as error:
        print(f"jaxmt: {error}", file=sys.stderr)
        sys.exit(2)
