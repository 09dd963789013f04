import numpy as np
from sentencepiece import SentencePieceProcessor

from jaxmt.data.generated import generate_pairs
from jaxmt.text.subwords import Subwords, train_subwords
from jaxmt.text.vocabulary import PLACEHOLDERS


def test_any_ids_are_spelt_as_sentencepiece_spells_them():
    model = train_subwords([*map(" ".join, generate_pairs(100))], str, 300, PLACEHOLDERS)
    ours, peer, random = (
        Subwords(model),
        SentencePieceProcessor(model_proto=model),
        np.random.default_rng(0),
    )
    for _ in range(2000):
        ids = random.integers(len(peer), size=random.integers(6)).tolist() + peer.encode("龘 é")
        ids = ids[: random.integers(len(ids) + 1)]
        assert ours.decode(ids).split() == peer.decode(ids).replace("\ufffd", "").split()
