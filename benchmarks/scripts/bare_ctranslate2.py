"""CTranslate2 and SentencePiece with nothing around them, set up for throughput.

Usage: bare_ctranslate2.py MODEL SOURCE_SPM TARGET_SPM INPUT BEAM MAX_LENGTH CORES
"""

import sys
from pathlib import Path

import ctranslate2
from sentencepiece import SentencePieceProcessor

if __name__ == "__main__":
    source, target = (SentencePieceProcessor(path) for path in sys.argv[2:4])
    beam, max_length, cores = map(int, sys.argv[5:])
    translator = ctranslate2.Translator(sys.argv[1], inter_threads=cores, intra_threads=1)
    results = translator.translate_batch(
        source.encode(Path(sys.argv[4]).read_text("utf-8").split("\n")[:-1], out_type=str),
        beam_size=beam,
        max_batch_size=1024 // beam,
        batch_type="tokens",
        max_decoding_length=max_length,
    )
    print("\n".join(target.decode([result.hypotheses[0] for result in results])))
