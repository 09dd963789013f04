"""`jaxmt`, with a model that costs nothing, so that all the time goes to text handling.

Usage: stubbed_search.py ANSWERS ARGUMENTS...
ANSWERS is a pickled table from a source's token ids to those of the model's real output.
"""

import pickle
import sys
from pathlib import Path

import numpy as np

from jaxmt.cli.app import main
from jaxmt.inference.exported import ExportedDecoder

if __name__ == "__main__":
    answers = pickle.loads(Path(sys.argv[1]).read_bytes())
    ExportedDecoder.search = lambda self, sources, *settings: [
        answers[tuple(ids)] for ids in sources[0].lists()
    ]
    ExportedDecoder.attention = lambda self, sources, targets: (
        (np.full((len(target) + 1, len(source) + 1), 1 / (len(source) + 1)), None)
        for source, target in zip(sources[0], targets, strict=True)
    )
    main(sys.argv[2:])
