"""`jaxmt clean`"""

from typing import Annotated

import typer

import jaxmt
from jaxmt.io.writing import write_lines


def clean(
    workdir: Annotated[str, typer.Argument(metavar="WORKDIR", help="As given to `jaxmt run`.")],
    unfinished: Annotated[
        bool, typer.Option("--unfinished", help="Also free the work of interrupted runs.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be freed, and delete nothing.")
    ] = False,
) -> None:
    """Free the cached stages that no run uses. Models, reports and your own files stay."""
    freed = jaxmt.clean(workdir, unfinished=unfinished, dry_run=dry_run)
    write_lines(None, freed.report(dry_run=dry_run))
