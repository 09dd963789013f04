"""From models and checkpoints to the outputs that `evaluate` scores."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.inference.translator import Translator
from jaxmt.metrics.evaluation import SystemOutput, TestSet
from jaxmt.metrics.trace import Trace
from jaxmt.nbest import System
from jaxmt.store.specs import checkpoint_steps, split_spec

_SHORT_SECONDS = 5
_LEGIBLE_CHARACTERS = 50  # of a source and its translation together, for an attention map


def assess(
    name: str,
    translator: System,
    test_sets: Sequence[TestSet],
    *,
    beam: int | None = None,
    batch_size: int | None = None,
    speed: bool = True,
    traces: int = 16,
    facts: Mapping[str, float | str] | None = None,
    provenance: Mapping[str, Any] | None = None,
    section: str = "",
    group: str = "",
    curve: Sequence[Mapping[str, Any]] = (),
) -> SystemOutput:
    """Run any `System` on every test set. A `Translator` also traces a few of the last's lines.

    `speed` adds lines/s. If the first pass compiled or was short, the last set is run again for
    the timing: otherwise only the first of two like models would pay for compiling.
    `facts` and `provenance` add to what a translator knows about itself.
    """
    options: Any = {"beam": beam, "batch_size": batch_size} if beam or batch_size else {}
    with _stopwatch(notes_compiling=speed) as first:
        output = SystemOutput.from_system(name, translator, test_sets, **options)
    facts, last = {**output.facts, **(facts or {})}, test_sets[-1]
    sources = last.sources or []
    if speed:
        timing, lines = first, sum(len(each.sources or []) for each in test_sets)
        if first.is_cold:
            with _stopwatch(
                notes_compiling=False
            ) as timing:  # `search` does not repeat the notices
                lines = len(getattr(translator, "search", translator.nbest)(sources, 1, **options))
        facts["lines/s"] = lines / timing.seconds
    output = replace(
        output, facts=facts, section=section, group=group, provenance=provenance or {}, curve=curve
    )
    if not isinstance(translator, Translator):
        return output
    decoding = {
        **asdict(translator.decode_config(beam=beam)),
        "batch_size": batch_size,
        "device": translator.device,
        "seconds_with_compilation": first.seconds,
    }
    return replace(
        output,
        facts={"parameters": translator.parameter_count, **facts},
        provenance={**translator.provenance, "decoding": decoding, **output.provenance},
        traces=_traces(translator, sources, output.hypotheses[last.name], traces),
    )


def assess_models(
    specs: Sequence[str],
    test_sets: Sequence[TestSet],
    load: Callable[[str], System],
    *,
    beam: int | None = None,
    batch_size: int | None = None,
) -> list[SystemOutput]:
    """Assess each model or checkpoint. `RUN:all` stands for every checkpoint of a run."""
    outputs, runs = [], set()
    for spec, checkpoint in list(chain.from_iterable(map(_expand, specs))):
        translator = load(spec)
        notice(f"Translating with {spec}")
        run = split_spec(spec)[0]
        run = run.parent if run.name == "model" else run
        output = assess(
            spec,
            translator,
            test_sets,
            beam=beam,
            batch_size=batch_size,
            speed=False,
            provenance={"model": spec},
            curve=[] if run in runs else _curve(run),
        )
        runs.add(run)
        outputs.append(replace(output, checkpoint=checkpoint))
    return outputs


def _curve(run: Path) -> Sequence[Mapping[str, Any]]:
    """A run's log. Only a run needs JAX, so that an export is assessed without it."""
    if not (run / "log.jsonl").exists():
        return []
    from jaxmt.training.log import read_log

    return read_log(run)


def _expand(spec: str) -> list[tuple[str, tuple[str, int] | None]]:
    """The models that `spec` stands for, each with its place on a curve, if it has one."""
    if not spec.endswith(":all"):
        return [(spec, None)]
    run = spec.removesuffix(":all")
    if not (steps := checkpoint_steps(Path(run).expanduser())):
        raise UserError(f"{run} has no checkpoints.")
    return [(f"{run}:{step}", (run, step)) for step in steps]


def _traces(
    translator: Translator, sources: Sequence[str], translations: Sequence[str], count: int
) -> list[Trace]:
    """Trace the attention of a few lines, chosen for their length and never for their score."""

    def misfit(pair: tuple[str, str]) -> int:
        return abs(sum(map(len, pair)) - _LEGIBLE_CHARACTERS)

    pairs = [
        pair
        for pair in dict.fromkeys(zip(sources, translations, strict=True))
        if all(map(str.strip, pair)) and misfit(pair) <= 4 * _LEGIBLE_CHARACTERS
    ]
    chosen = sorted(pairs, key=misfit)[:count]
    return translator.trace([pair[0] for pair in chosen], [pair[1] for pair in chosen])


@dataclass
class _Timing:
    seconds: float = 0.0
    is_cold: bool = False  # it compiled, or was so short that loading dictionaries may rule it


@contextmanager
def _stopwatch(*, notes_compiling: bool) -> Iterator[_Timing]:
    timing, start = _Timing(), time.perf_counter()
    with _noting_compiling(timing) if notes_compiling else nullcontext():
        yield timing
        timing.seconds = time.perf_counter() - start


@contextmanager
def _noting_compiling(timing: _Timing) -> Iterator[None]:
    """Note whether the work was cold on any host."""
    import jax

    from jaxmt.runtime.hosts import gathered

    def note(event: str, duration_secs: float, **kwargs: str | int) -> None:
        timing.is_cold |= event.startswith("/jax/core/compile/")

    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        yield
    finally:
        jax.monitoring.unregister_event_duration_listener(note)
    timing.is_cold = any(gathered(timing.is_cold or timing.seconds < _SHORT_SECONDS))
