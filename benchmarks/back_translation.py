"""What tagged back-translation gains over a control that takes as many steps on the real pairs.

python -m benchmarks.back_translation CORPUS WORKDIR [KEY=VALUE]...

Of the corpus's training pairs, 15,000 are kept, and the targets of the rest are monolingual text.
Each KEY=VALUE is for the run with back-translation. The same command resumes.
"""

import json
import random
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import jaxmt
from jaxmt.config import recipes
from jaxmt.config.fitting import fitted
from jaxmt.config.settings import DataConfig
from jaxmt.data.corpus import Corpus
from jaxmt.io.writing import write_lines
from jaxmt.reports.tables import scores_table
from jaxmt.reports.terminal import as_text
from jaxmt.training.log import read_log

REAL_PAIRS = 15_000


def split(corpus: Corpus, folder: Path) -> None:
    pairs = list(corpus.pairs("train"))
    random.Random(1).shuffle(pairs)
    folder.mkdir(parents=True, exist_ok=True)
    for name in "dev", "test":
        corpus.write(name, folder)
    for side, language in enumerate(["zh", "en"]):
        write_lines(folder / f"train.{language}", (pair[side] for pair in pairs[:REAL_PAIRS]))
    write_lines(folder / "mono.en", (target for _, target in pairs[REAL_PAIRS:]))


def control_settings(run: Path, data: Path) -> dict[str, object]:
    """The run's network, batches and steps, with the dropout that so many passes need."""
    trained, last = _provenance(run)["config"], read_log(run)[-1]
    size = {path.name: path.stat().st_size for path in data.iterdir()}
    passes = last["epoch"] * (1 + size["mono.en"] / size["train.en"])
    preset = replace(recipes.transformer("default"), data=DataConfig(str(data)))
    usual = fitted(preset, size["train.zh"] + size["train.en"]).train.epochs
    return {
        "budget": round(passes / usual, 2),
        "train.epochs": 1000,
        "train.max_steps": last["step"],
        **{f"train.{key}": trained["train"][key] for key in ("batch_tokens", "consistency")},
        **{f"model.{key}": value for key, value in trained["model"].items() if key != "kind"},
    }


def main(path: str, workdir: str, *assignments: str) -> None:
    split(Corpus.find(DataConfig(path)), data := Path(workdir, "data"))
    run = partial(jaxmt.run, "transformer", data=data, workdir=workdir)
    settings = dict(each.split("=", 1) for each in assignments)
    back = Path(run(name="back", settings={"back_translation.text": data / "mono.en", **settings}))
    control = Path(run(name="control", settings=control_settings(back, data)))

    runs = {"control": control, "back-translation": back}
    outputs = {
        name: jaxmt.read_lines(folder / "translations/test.baseline.txt")
        for name, folder in runs.items()
    }
    references = [jaxmt.read_lines(data / "test.en")]
    scores = jaxmt.evaluate(
        outputs, references, baseline=["control"], bleu="uncased", significance=True
    )
    print(as_text(scores_table(scores)))
    for name, folder in runs.items():
        steps, dev = read_log(folder)[-1]["step"], _provenance(folder)["dev"]["bleu"]
        print(f"{name}: {steps:,} steps, greedy dev BLEU {dev:.2f}")


def _provenance(run: Path) -> dict:
    return json.loads((run / "model/model.json").read_bytes())["provenance"]


if __name__ == "__main__":
    main(*sys.argv[1:])
