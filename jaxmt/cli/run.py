"""`jaxmt run`"""

from typing import Annotated

import typer

from jaxmt.cli import options
from jaxmt.io.writing import write_lines
from jaxmt.runtime.memory import keep_freed_memory, share_accelerator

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
        list[str] | None,
        typer.Option(
            metavar="PATH",
            help="A folder of {train,dev,test}.{zh,en}, a table, or tfds:NAME. "
            "Repeat it for further training corpora.",
        ),
    ] = None,
    weights: Annotated[
        list[float] | None,
        typer.Option("--weight", help="How often a corpus is drawn; give one for each --data."),
    ] = None,
    monolingual: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Text in the target language, to back-translate."),
    ] = None,
    workdir: Annotated[
        str,
        typer.Option(metavar="DIR", help="Where runs and their stages go: a path or gs:// URL."),
    ] = "runs",
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(help="The run's folder in --workdir. By default, the config's name."),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=V1,V2", help="Run once for each value, and compare. Repeat for a grid."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the settings and the stages, and do nothing.")
    ] = False,
    direction: options.Direction = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    separator: options.Separator = None,
    pod: Annotated[
        bool, typer.Option("--pod", help="Join the other hosts of a Slurm job or a TPU pod.")
    ] = False,
    coordinator: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Join hosts elsewhere: the first one.")
    ] = None,
    hosts: Annotated[int | None, typer.Option(help="How many hosts there are.")] = None,
    host_index: Annotated[int | None, typer.Option(help="Which this is, from 0.")] = None,
) -> None:
    """Train, fuse and evaluate as a config says. Running it again resumes it."""
    from jaxmt.config.loading import as_assignments
    from jaxmt.config.sweeps import parse_sweep
    from jaxmt.experiments.sweeping import Swept
    from jaxmt.reports.terminal import as_text, print_evaluation
    from jaxmt.running import Job
    from jaxmt.runtime.hosts import this_host
    from jaxmt.text.direction import Languages

    given: dict[str, object] = {
        "data.corpus": data and data[0],
        "data.extra": data and data[1:],
        "data.weights": weights,
        "back_translation.text": monolingual,
        "data.encoding": encoding,
        "data.columns": columns,
        "data.separator": {"\t": "tab", " ": "space"}.get(separator or "", separator),
    }
    if direction:
        given["data.source"], given["data.target"] = Languages.parse(direction)
    shorthands = as_assignments({k: v for k, v in given.items() if v not in (None, [])})
    place = coordinator, hosts, host_index
    in_pod = pod or place != (None, None, None)
    job = Job.of(config, [*shorthands, *(assignments or [])], name, parse_sweep(sweep or []))
    if dry_run:
        share_accelerator()
        write_lines(None, ["\n\n".join(job.dry_run(workdir))])
        return
    keep_freed_memory()
    done = job.run(workdir, place if in_pod else None)
    is_first = this_host().number == 0
    if isinstance(done, Swept):
        write_lines(None, [as_text(done.table)] if is_first else [])
        done.raise_failures()
    elif is_first:
        print_evaluation(done.evaluation, _SAMPLE_TRANSLATIONS, done.extras)
