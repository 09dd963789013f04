"""An evaluation as JSON, with what each figure was computed from."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from itertools import chain
from typing import Any

from jaxmt.metrics import analysis, bootstrap
from jaxmt.metrics.evaluation import Evaluation, Result, Score, TestSet
from jaxmt.metrics.scores import Lines


def system_records(evaluation: Evaluation) -> list[dict[str, Any]]:
    """An object a system. Its top-level scores are means over the test sets."""
    primary = evaluation.primary
    by_length = {on.name: analysis.scores_by_length(evaluation, on) for on in evaluation.test_sets}
    missing = {each.name: each.missing_references for each in evaluation.test_sets}

    def on_test_set(result: Result, name: str) -> dict[str, Any]:
        record: dict[str, Any] = {**_score_fields(result.scores[name])}
        if primary == "bleu":
            record["bleu_by_order"] = analysis.bleu_by_order(evaluation, result, name)
        return record | {
            "missing_references": missing[name],
            f"{primary}_by_length": by_length[name][result.system.name],
            "signatures": evaluation.signatures[name],
            "sha256": digest([result.system.hypotheses[name]]),
        }

    return [
        {
            "name": result.system.name,
            **_score_fields(result.average),
            f"{primary}_label": evaluation.labels[primary],
            "section": result.system.section,
            "group": result.system.group,
            "facts": result.system.facts,
            "test_sets": {name: on_test_set(result, name) for name in result.scores},
            "provenance": result.system.provenance,
        }
        for result in evaluation.results
    ]


def results_record(evaluation: Evaluation, title: str) -> dict[str, Any]:
    """The content of `results.json`."""
    resampling = {"resamples": bootstrap.RESAMPLES, "seed": bootstrap.SEED}
    return {
        "title": title,
        "jaxmt": version("jaxmt"),
        "baseline": evaluation.baseline,
        "lead": evaluation.lead and evaluation.lead._asdict(),
        "warnings": evaluation.warnings,
        "bootstrap": resampling if evaluation.significance else None,
        "test_sets": [_test_set_record(test_set) for test_set in evaluation.test_sets],
        "systems": system_records(evaluation),
        "groups": {
            name: each._asdict() for name, each in analysis.seed_spreads(evaluation).items()
        },
        "agreement": analysis.agreement(evaluation),
    }


def as_json(record: Any) -> str:
    """Strict JSON, with null for NaN and infinity."""
    lax = json.dumps(record, default=lambda x: x.tolist() if hasattr(x, "tolist") else str(x))
    return json.dumps(json.loads(lax, parse_constant=lambda _: None), ensure_ascii=False, indent=2)


def digest(files: Sequence[Lines]) -> str:
    """What `cat FILES | sha256sum` prints, were the lines saved as clean UTF-8."""
    text = "".join(f"{line}\n" for line in chain.from_iterable(files))
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _score_fields(scores: Mapping[str, Score]) -> dict[str, float]:
    return {
        key if field == "value" else f"{key}_{field}": number
        for key, score in scores.items()
        for field, number in score._asdict().items()
        if number is not None
    }


def _test_set_record(test_set: TestSet) -> dict[str, Any]:
    unit, buckets = analysis.length_buckets(test_set)
    return {
        "name": test_set.name,
        "lines": len(test_set.references[0]),
        "references": len(test_set.references),
        "references_sha256": digest(test_set.references),
        "sources_sha256": None if test_set.sources is None else digest([test_set.sources]),
        "length_unit": unit,
        "lines_by_length": {label: len(lines) for label, lines in buckets.items()},
    }
