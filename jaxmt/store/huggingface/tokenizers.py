"""Each family's tokeniser files, as our pipelines and the rows that their ids stand for."""

import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sentencepiece

from jaxmt.errors import UserError
from jaxmt.store.huggingface.files import Settings, read_bytes, read_settings
from jaxmt.store.huggingface.languages import M2M100_TAGS, MBART_TAGS
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.pretrained import Library, control
from jaxmt.text.script import is_chinese
from jaxmt.text.vocabulary import SPECIALS

_SENTENCEPIECE = "sentencepiece.bpe.model"
_MARIAN_TAG = re.compile(r">>\w+<<")


class Side(NamedTuple):
    pipeline: Pipeline
    rows: np.ndarray  # the model's id for each of ours; -1 for a special that it lacks


class _Tokenizer(NamedTuple):
    library: Library
    model: bytes
    ids: dict[str, int]
    special: frozenset[str] = frozenset()


def read_tokenizers(
    folder: Path, config: Settings, source_size: int, target_size: int
) -> tuple[Side, Side]:
    """Both sides, for embeddings of these sizes, with whatever languages the files name."""
    options = read_settings(folder / "tokenizer_config.json")
    if options.get("legacy_behaviour") or options.get("tokenizer_class", "").startswith("MBartT"):
        raise ValueError("its language tag follows the sentence, as mBART-25's does")
    if config["model_type"] == "marian":
        target_ids = "target_vocab.json" if options.get("separate_vocabs") else "vocab.json"
        source, target = (
            _Tokenizer("sentencepiece", read_bytes(folder / model), _ids(folder / ids))
            for model, ids in [("source.spm", "vocab.json"), ("target.spm", target_ids)]
        )
    elif (folder / "tokenizer.json").exists():
        source = target = _from_json(folder / "tokenizer.json")
    else:
        source = target = _from_sentencepiece(folder, config, options)
    languages = options.get("source_lang") or options.get("src_lang"), options.get("target_lang")
    try:
        if config["model_type"] == "marian":
            languages = languages[0] or _guessed(source), languages[1] or _guessed(target)
        sides = (
            _side(source, source_size, languages[0] or "", is_source=True),
            _side(target, target_size, languages[1] or "", is_source=False),
        )
        for side in sides:
            side.pipeline.encode(["a"])
    except Exception as error:  # the two libraries raise bare exceptions
        raise UserError(f"The tokeniser in {folder} is damaged.") from error
    return sides


def _guessed(tokenizer: _Tokenizer) -> str:
    """The code "zh" if one side's own pieces are Chinese, which text handling must know."""
    processor = sentencepiece.SentencePieceProcessor(model_proto=tokenizer.model)
    return "zh" if is_chinese(map(processor.id_to_piece, range(len(processor)))) else ""


def _ids(path: Path) -> dict[str, int]:
    return json.loads(read_bytes(path))


def _from_json(path: Path) -> _Tokenizer:
    content = read_settings(path)
    vocabulary, added = content["model"]["vocab"], content.get("added_tokens", [])
    if isinstance(vocabulary, list):  # a unigram model's pieces and scores
        vocabulary = {piece: index for index, (piece, _) in enumerate(vocabulary)}
    ids = vocabulary | {token["content"]: token["id"] for token in added}
    special = frozenset(token["content"] for token in added if token["special"])
    return _Tokenizer("tokenizers", read_bytes(path), ids, special)


def _from_sentencepiece(folder: Path, config: Settings, options: Settings) -> _Tokenizer:
    """fairseq's order: the specials, the pieces, and then a tag for each language."""
    model = read_bytes(folder / _SENTENCEPIECE)
    if (folder / "vocab.json").exists():
        ids, tags = _ids(folder / "vocab.json"), M2M100_TAGS
    else:
        processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        pieces = processor.id_to_piece(list(range(3, len(processor))))
        ids, tags = {piece: at for at, piece in enumerate([*SPECIALS, *pieces])}, MBART_TAGS
    options = read_settings(folder / "special_tokens_map.json") | options
    if config["model_type"] != "mbart":
        tags = options.get("additional_special_tokens") or tags
    ids |= {tag: index for index, tag in enumerate(tags, len(ids))}
    return _Tokenizer("sentencepiece", model, ids, frozenset(tags))


def _side(tokenizer: _Tokenizer, size: int, language: str, *, is_source: bool) -> Side:
    """Our specials come first, and all other rows follow in the model's order."""
    specials = [tokenizer.ids.get(token, -1) for token in SPECIALS]
    tokens = {index: token for token, index in tokenizer.ids.items()}
    rows = [index for index in range(size) if index not in specials]

    def entry(index: int) -> str:
        if index not in tokens:  # the tables have spare rows
            return control(str(index))
        is_text = tokens[index] not in tokenizer.special and not _MARIAN_TAG.fullmatch(
            tokens[index]
        )
        return tokens[index] if is_text else control(tokens[index])

    pipeline = Pipeline(
        language,
        "subwords",
        is_source,
        tuple(map(entry, rows)),
        subword_model=tokenizer.model,
        pretrained=tokenizer.library,
    )
    return Side(pipeline, np.array([*specials, *rows]))
