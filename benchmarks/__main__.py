"""Time all that users call, beside whichever peers are installed.

DIR holds these folders; a suite whose folder is missing is left out.
The accelerator suite runs only if it is named.
  subtitles/  a large tokenised corpus, {train,dev,test}.{zh,en}
  lectures/   one of long lines, likewise, for the accelerator suite
  tatoeba/    a small corpus of raw text, {train,dev,test}.{zh,en}
  names/      {train,test}.tsv, with rows of english<TAB>chinese
  wmt22/      dev/ and test/, each with systems/ and references named ref-*
"""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.accelerator import PARTS
from benchmarks.measure import Row, Setup
from benchmarks.report import HEADER, line_of, write_report
from jaxmt.runtime.memory import share_accelerator

SUITES = {
    "lstm": "subtitles",
    "transformer": "subtitles",
    "pretrained": "tatoeba",
    "distillation": "tatoeba",
    "shortlist": "subtitles",
    "architectures": "tatoeba",
    "interfaces": "tatoeba",
    "serving": "tatoeba",
    "documents": "tatoeba",
    "preparation": "subtitles",
    "transliteration": "names",
    "combination": "wmt22",
    "evaluation": "wmt22",
    "accelerator": "subtitles",
}
PEERS = ["fairseq", "ctranslate2", "marian", "transformers", "phonetisaurus"]


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--only", action="append", choices=SUITES, help="a suite; may be repeated")
    parser.add_argument("--part", action="append", choices=PARTS, help="of the accelerator suite")
    parser.add_argument(
        "--model", type=Path, help="a translator from Chinese, or else one is trained"
    )
    parser.add_argument(
        "--student", type=Path, help="the model folder of --model's student, or else one is trained"
    )
    parser.add_argument(
        "--fairseq-options", default="", help="added to the training of the student's rival"
    )
    parser.add_argument("--names", type=Path, help="a transliterator into Chinese, to time too")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the text, for a GPU")
    parser.add_argument("--output", type=Path, default=Path("runs/benchmarks"), metavar="DIR")
    for peer in PEERS:
        parser.add_argument(f"--{peer}", type=Path, metavar="VENV", help="an environment with it")
    options = parser.parse_args()
    peers = {peer: path.resolve() for peer in PEERS if (path := getattr(options, peer))}

    share_accelerator()  # with the processes that it starts
    print(HEADER)
    for suite in options.only or [suite for suite in SUITES if suite != "accelerator"]:
        if not (data := options.data.resolve() / SUITES[suite]).is_dir():
            print(f"| {suite}: not run, for lack of {data} |")
            continue
        rows: list[Row] = []
        with tempfile.TemporaryDirectory() as scratch:
            setup = Setup(
                data,
                Path(scratch),
                peers,
                options.model,
                options.names,
                options.scale,
                options.part or [*PARTS],
                options.student,
                options.fairseq_options,
            )
            for row in import_module(f"benchmarks.{suite}").rows(setup):
                rows.append(row)
                print(line_of(row), flush=True)
                write_report(options.output, suite, rows, list(SUITES), options.part or ())


if __name__ == "__main__":
    main()
