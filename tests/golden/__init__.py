"""What each kind of stage gives on a tiny, fixed input, recorded beside the stage's version.

Work folders reuse a stage until its version rises, so a change of result must raise it. After
raising one in `jaxmt/experiments/stages.py`, renew its record:

    python -m tests.golden KIND...

Stage keys leave out settings that have their defaults, so the defaults are recorded too.
"""

import dataclasses
import json
import math
import zlib
from pathlib import Path

import jaxmt
from jaxmt.config import architecture, settings, transliteration
from jaxmt.config.settings import DataConfig, Experiment, FusionConfig, TextConfig, TrainConfig
from jaxmt.data.corpus import Parallel
from jaxmt.data.generated import generate_pairs
from jaxmt.data.shortlist import Shortlist
from jaxmt.experiments.corpus_stages import PreparedCorpus
from jaxmt.experiments.distillation import exported
from jaxmt.experiments.stages import VERSIONS, Stages
from jaxmt.experiments.synthetic import translated
from jaxmt.experiments.training_stages import Trained, TrainingStages
from jaxmt.inference.translator import Translator
from jaxmt.metrics.evaluation import TestSet
from jaxmt.store.model import Model
from jaxmt.text.pipeline import Pipeline
from jaxmt.training.log import read_log
from tests import tiny

FOLDER = Path(__file__).parent
SAVED = FOLDER.parent / "format-1/mixed-fusion"
AWKWARD = [
    ("他住在308号房间。", "He lives in room 308."),
    ("請打開 https://example.org/a？", "Please open https://example.org/a?"),
    ("<b>我们</b>买了１２３４５本书", "<b>We</b> bought 12,345 books"),
    ("无法读取“%s”。我买书。", "Can’t read “%s”. I buy books."),
]
TRAIN = TrainConfig(
    init="frequencies",
    max_steps=6,
    batch_sentences=8,
    buckets=1,
    learning_rate=0.02,
    embedding_rate=2,
    warmup_steps=1,
    label_smoothing=0.1,
    precision="float32",
    log_every=2,
)


class Reversal:
    """Training data that no change to text handling touches."""

    def __init__(self, test_sets=()):
        held_out = tiny.sentences(4, seed=9)
        self.dev = Parallel(tiny.lines(held_out), [tiny.lines(ids[::-1] for ids in held_out)])
        self.key, self.test_sets, self.test_digest = {}, test_sets, ""

    def pipeline(self, config, *, is_source):
        return Pipeline("xx", "tokens", is_source, tiny.WORDS)

    def pairs(self, sources, target):
        return tiny.pairs(64)


def corpus(folder):
    sets = {"train": generate_pairs(200) + AWKWARD, "dev": generate_pairs(4, seed=1)}
    for name, pairs in sets.items():
        for language, lines in zip(("zh", "en"), zip(*pairs, strict=True), strict=True):
            (folder / f"{name}.{language}").write_bytes("\n".join(lines).encode())
    return PreparedCorpus(DataConfig(str(folder)), Stages(folder / "runs"))


def losses(trained):
    return [record.get("loss") or record["dev_loss"] for record in read_log(trained.stage)]


def vocabulary(folder):
    prepared = corpus(folder)
    return {
        f"{units}, {side}": " ".join(sorted(pipeline.entries))
        for units in ("subwords", "characters", "words")
        for side in ("source", "target")
        for pipeline in [prepared.pipeline(TextConfig(units, 200), is_source=side == "source")]
    }


def encode(folder):
    model = Model.load(SAVED)
    pairs = corpus(folder).pairs(model.sources, model.target)
    sides = [*pairs.sources, pairs.target]
    hashes = [zlib.crc32(str([side[row] for row in pairs.usable]).encode()) for side in sides]
    return {"pairs": str(len(pairs.usable)), "ids": " ".join(map(hex, hashes))}


def train(folder):
    found = {}
    for shape in tiny.LSTM, tiny.RNNSEARCH, tiny.TRANSFORMER:
        config = Experiment(model=shape, train=TRAIN)
        training = TrainingStages(config, Reversal(), Stages(folder))
        found[shape.kind] = losses(training.member(shape.kind, config.member))
    return found


def fuse(folder):
    members = [Trained(str(seed), tiny.model(seed=seed)) for seed in range(2)]
    training = TrainingStages(Experiment(), Reversal(), Stages(folder))
    return losses(training.fused("fused", members, FusionConfig(train=TRAIN)))


def evaluate(folder):
    sources, references = zip(*generate_pairs(4, seed=2), *AWKWARD, strict=True)
    data = Reversal([TestSet("test", [references], sources)])
    training = TrainingStages(Experiment(), data, Stages(folder))
    return training.output(Trained("saved", Model.load(SAVED))).hypotheses["test"]


def translate(folder):
    lines = [pair[0] for pair in generate_pairs(4, seed=2) + AWKWARD]
    return [*translated("", lambda: lines, Translator([Model.load(SAVED)]), Stages(folder)).pairs()]


def shortlist(folder):
    model = tiny.model()
    learnt = Shortlist.learn(
        tiny.pairs(64), model.sources[0].vocabulary, model.target.vocabulary, 6
    )
    return [" ".join(map(str, ids.ravel())) for ids in learnt]


def export(folder):
    written = exported(tiny.model(tiny.TRANSFORMER), Stages(folder)).folder
    return {
        name: str((written / name).stat().st_size)
        for name in ("model.bin", "shared_vocabulary.json")
    }


def names(folder):
    few = {"systems": ["jscm", "ncm", "crf"], "compare_orders": [], "compare_aligners": False}
    model = jaxmt.load(jaxmt.run("translit_en_zh:smoke", workdir=folder, settings=few))
    stages = sorted(folder.glob("stages/names-*/result.json"))
    results = [json.loads(path.read_bytes()) for path in stages]
    return {
        "accuracies": sorted(each for each in results if isinstance(each, float)),
        "answers": model.nbest(["Bokuton", "Rimax", "Thalesna"], 1, look_up=False),
    }


# For each kind of stage: what gives its result, and the classes in its key.
KINDS = {
    "vocabulary": (vocabulary, [TextConfig]),
    "encode": (encode, [Pipeline]),
    "translate": (translate, [settings.DecodeConfig]),
    "train": (
        train,
        [
            TrainConfig,
            architecture.LSTMConfig,
            architecture.SutskeverConfig,
            architecture.RNNSearchConfig,
            architecture.TransformerConfig,
        ],
    ),
    "fuse": (fuse, [FusionConfig]),
    "shortlist": (shortlist, []),
    "export": (export, []),
    "evaluate": (evaluate, [settings.DecodeConfig]),
    "names": (
        names,
        [transliteration.JSCMConfig, transliteration.NCMConfig, transliteration.CRFConfig],
    ),
}


def record(kind, folder):
    compute, classes = KINDS[kind]
    defaults = {
        f"{cls.__name__}.{field.name}": repr(field.default)
        for cls in classes
        for field in dataclasses.fields(cls)
        if isinstance(field.default, str | int | float | None)
    }
    found = {"version": VERSIONS[kind], "result": compute(folder), "defaults": defaults}
    return json.loads(json.dumps(found))


def recorded(kind):
    return json.loads((FOLDER / f"{kind}.json").read_bytes())


def unchanged(old, new):
    """Whether two records agree, apart from rounding and from settings that only one has."""
    shared = old["defaults"].keys() & new["defaults"].keys()
    same_defaults = all(old["defaults"][key] == new["defaults"][key] for key in shared)
    return same_defaults and close(old["result"], new["result"])


def close(old, new):
    if isinstance(old, dict):
        return old.keys() == new.keys() and all(close(old[key], new[key]) for key in old)
    if isinstance(old, list):
        return len(old) == len(new) and all(map(close, old, new))
    return math.isclose(old, new, abs_tol=1e-4) if isinstance(old, float) else old == new
