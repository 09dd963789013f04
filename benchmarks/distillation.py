"""An exported student beside its teacher, bare CTranslate2, and fairseq's Transformer under it.

Commands are timed whole, on the corpus's training sources. BLEU is uncased, on its test set.
"""

import pickle
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import jaxmt
from benchmarks import workloads
from benchmarks.interfaces import default_run, median_of_three
from benchmarks.measure import JAXMT, Command, Measurement, Row, Setup, run
from benchmarks.peers import Fairseq
from jaxmt.data.sequences import Sequences
from jaxmt.inference.exported import ExportedDecoder
from jaxmt.io.writing import write_lines
from jaxmt.metrics.scores import bleu
from jaxmt.runtime.cores import cores
from jaxmt.search.candidates import length_caps
from jaxmt.store.model import Model

_SCRIPTS = Path(__file__).parent / "scripts"
_LINES, _STUBBED_REPEATS = 50_000, 8
# fairseq's recipe for IWSLT, with a warm-up that suits a small corpus.
_FAIRSEQ = (
    "--lr 5e-4 --lr-scheduler inverse_sqrt --warmup-updates 1000 --adam-betas (0.9,0.98)"
    " --criterion label_smoothed_cross_entropy --label-smoothing 0.1 --dropout 0.3"
    " --weight-decay 1e-4 --share-decoder-input-output-embed --max-epoch 30"
)


def rows(setup: Setup) -> Iterator[Row]:
    teacher, student = setup.model, setup.student
    if not student:
        teacher = teacher or default_run(setup).output
        options = ["--data", setup.data, "--workdir", setup.scratch, "--set"]
        trained = run([JAXMT, "run", "--config", "distill", *options, f"distill.teacher={teacher}"])
        yield Row("Command, distil the teacher", "s", trained)
        student = setup.scratch / "distill/model"
    jaxmt.export(student, export := setup.scratch / "export")
    model, text = Model.load(student), workloads.shuffled_text(setup.data)
    lines, test = text[0][: _LINES * setup.scale], setup.data / "test.zh"
    write_lines(large := setup.scratch / "large", lines)

    def speed(command: Command, count: int = len(lines)) -> Measurement:
        done = run(command)
        return done._replace(value=count / done.value)

    def scored(command: Command) -> str:
        found, references = run(command).output.out, jaxmt.read_lines(setup.data / "test.en")
        return f"{bleu(found.splitlines(), [references], lowercase=True):.2f}"

    def translate(model: Path, source: Path) -> Command:
        return [JAXMT, "translate", model, "-i", source]

    def bare(folder: Path, beam: int, source: Path) -> Command:
        """It gets normalised text, free of charge, since its vocabulary was made from such."""
        read = jaxmt.read_lines(source)
        write_lines(normal := setup.scratch / "normal", map(model.sources[0].normalize, read))
        cap = length_caps(model.decode, Sequences.of(model.sources[0].encode(read)).lengths).max()
        pieces = (export / side / "subwords.model" for side in ("source", "target"))
        script = _SCRIPTS / "bare_ctranslate2.py"
        return [sys.executable, script, folder, *pieces, normal, beam, cap, cores()]

    score, ours = scored(translate(export, test)), partial(speed, translate(export, large))
    own = Row(f"Exported student, {len(lines):,} lines", "lines/s", median_of_three(ours))
    theirs = median_of_three(partial(speed, bare(export, model.decode.beam, large)))
    remark = f"BLEU {score}, and {scored(translate(student, test))} before the export"
    yield own._replace(peer="bare CTranslate2", theirs=theirs, target=0.8, remark=remark)

    write_lines(one := setup.scratch / "one", lines[:1])
    yield Row("Exported student, a line", "s", median_of_three(lambda: run(translate(export, one))))

    _record_answers(export, lines, answers := setup.scratch / "answers")
    write_lines(huge := setup.scratch / "huge", lines * _STUBBED_REPEATS)
    stubbed = [sys.executable, _SCRIPTS / "stubbed_search.py", answers, "translate", export]
    handling = speed([*stubbed, "-i", huge], len(lines) * _STUBBED_REPEATS)
    yield Row("The command with its search stubbed out", "lines/s", handling, remark="Aim: 30,000")

    if teacher:
        remark = f"BLEU {score} against {scored(translate(teacher, test))}"  # this compiles, too
        theirs = speed(translate(teacher, large))
        yield own._replace(peer="its teacher", theirs=theirs, target=10, remark=remark)
    if "fairseq" in setup.peers and "ctranslate2" in setup.peers:
        converted = _fairseq_transformer(setup, model, text)
        for beam in 5, 1:
            remark = f"BLEU {score} against {scored(bare(converted, beam, test))}"
            peer, theirs = f"fairseq's at beam {beam}", speed(bare(converted, beam, large))
            yield own._replace(peer=peer, theirs=theirs, target=2, remark=remark)


def _record_answers(export: Path, lines: list[str], path: Path) -> None:
    """Save what the search finds for each segment of the lines."""
    answers, search = {}, ExportedDecoder.search

    def recorded(self: ExportedDecoder, sources: tuple[Sequences], *settings: object) -> list:
        found = search(self, sources, *settings)
        answers.update(zip(map(tuple, sources[0].lists()), found, strict=True))
        return found

    with patch.object(ExportedDecoder, "search", recorded):
        jaxmt.load_translator(export).search(lines)
    path.write_bytes(pickle.dumps(answers))


def _fairseq_transformer(setup: Setup, model: Model, text: workloads.Text) -> Path:
    """Train it on the corpus, in the student's subwords, and convert it to int8."""
    pieces = [
        [" ".join(side.vocabulary.tokens(ids)) for ids in side.encode(lines)]
        for side, lines in zip((*model.sources, model.target), text, strict=True)
    ]
    folder, architecture = setup.scratch / "fairseq", "transformer_iwslt_de_en"
    peer = Fairseq(setup.peers["fairseq"], folder, architecture, model, pieces, 4096)
    peer.train(f"{peer.SAVING} {_FAIRSEQ} {setup.fairseq_options}")
    converter = setup.peers["ctranslate2"] / "bin/ct2-fairseq-converter"
    paths = ["--model_path", peer.checkpoint, "--data_dir", "bin", "--output_dir", "int8"]
    run([converter, *paths, "--quantization", "int8", "--unsafe_deserialization"], cwd=folder)
    return folder / "int8"
