"""Running a config of any kind, for both `jaxmt run` and `jaxmt.run`."""

from collections.abc import Sequence

from jaxmt.config.loading import load_config
from jaxmt.config.transliteration import Transliteration
from jaxmt.errors import UserError
from jaxmt.experiments.run_folder import Finished
from jaxmt.runtime.hosts import join_hosts

Pod = tuple[str | None, int | None, int | None]  # the arguments of `join_hosts`


def run_config(
    spec: str, assignments: Sequence[str], workdir: str, pod: Pod | None = None
) -> Finished:
    """Run `CONFIG[:PRESET]` with each `KEY=VALUE` applied, or resume it."""
    name, config = load_config(spec, assignments)
    if isinstance(config, Transliteration):
        from jaxmt.translit.run import run_transliteration

        if pod:
            raise UserError(f"{name} trains on one machine; leave out the options for pods.")
        return run_transliteration(name, config, workdir)

    from jaxmt.experiments.runner import run_experiment

    if pod:
        join_hosts(*pod)
    return run_experiment(name, config, workdir)
