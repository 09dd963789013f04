"""`jaxmt`, with a search that costs nothing, so that all the time goes to text handling.

Usage: stubbed_search.py ANSWERS ARGUMENTS...
ANSWERS is a pickled table from a source's token ids to those of the model's real output.
"""

import pickle
import sys
from pathlib import Path

from jaxmt.cli.app import main
from jaxmt.inference.exported import ExportedDecoder

if __name__ == "__main__":
    answers = pickle.loads(Path(sys.argv[1]).read_bytes())
    ExportedDecoder.search = lambda self, sources, *settings: [
        answers[tuple(ids)] for ids in sources[0].lists()
    ]
    main(sys.argv[2:])
