"""`jaxmt run`"""

from pathlib import Path
from typing import Annotated

import typer

from jaxmt.cli import options

_SAMPLE_TRANSLATIONS = 4


def run(
    config: Annotated[
        str,
        typer.Option(
            metavar="CONFIG[:PRESET]",
            help="A config's path or shipped name, and smoke, default, base or paper.",
        ),
    ],
    data: Annotated[
        str | None, typer.Option(metavar="PATH", help="A folder of {train,dev,test}.{zh,en}.")
    ] = None,
    workdir: Annotated[Path, typer.Option(help="Where runs and their stages go.")] = Path("runs"),
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")
    ] = None,
    encoding: options.Encoding = None,
) -> None:
    """Train, fuse and evaluate as a config says. Running it again resumes it."""
    from jaxmt.config.loading import load_config

    given = {"data.corpus": data, "data.encoding": encoding}
    shorthands = [f"{key}={value}" for key, value in given.items() if value is not None]
    name, experiment = load_config(config, [*shorthands, *(assignments or [])])

    from jaxmt.runtime.startup import keep_freed_memory

    keep_freed_memory()

    from jaxmt.experiments.runner import run_experiment
    from jaxmt.reports.terminal import print_evaluation

    print_evaluation(run_experiment(name, experiment, workdir), samples=_SAMPLE_TRANSLATIONS)
