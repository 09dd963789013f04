"""transformers' side of the `pretrained` suite. It runs in an environment of its own."""

import json
import sys
import time
from pathlib import Path

import sentencepiece
import torch
from transformers import GenerationConfig, MarianConfig, MarianMTModel, MarianTokenizer

VOCABULARY = 65_001


def lines_of(name: str) -> list[str]:
    return Path(name).read_text("utf-8").splitlines()


def make(length: int) -> None:
    """A model of OPUS-MT's shape and search settings, whose outputs all have `length` tokens."""
    Path("model").mkdir()
    pieces = {"</s>": 0, "<unk>": 0}
    for side, language in ("source", "zh"), ("target", "en"):
        options = {"vocab_size": 6000, "hard_vocab_limit": False, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(
            input=f"text.{language}", model_prefix=side, model_type="bpe", **options
        )
        processor = sentencepiece.SentencePieceProcessor(f"{side}.model")
        pieces |= dict.fromkeys(processor.id_to_piece(list(range(3, len(processor)))), 0)
    tokens = [*pieces, *(f"▁w{index}" for index in range(len(pieces), VOCABULARY - 1)), "<pad>"]
    Path("vocab.json").write_text(json.dumps({token: at for at, token in enumerate(tokens)}))
    languages = {"source_lang": "zho", "target_lang": "eng"}
    MarianTokenizer("source.model", "target.model", "vocab.json", **languages).save_pretrained(
        "model"
    )

    pad = VOCABULARY - 1
    ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": 0}
    stack = {"layers": 6, "attention_heads": 8, "ffn_dim": 2048}
    shape = {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in stack.items()}
    shape |= {"vocab_size": VOCABULARY, "d_model": 512, "max_position_embeddings": 512}
    torch.manual_seed(0)
    model = MarianMTModel(
        MarianConfig(**shape, **ids, activation_function="swish", scale_embedding=True)
    )
    model.final_logits_bias[0, 0] = 9  # it ends as soon as it may
    search = {"num_beams": 6, "max_length": 512, "min_length": length + 1, "forced_eos_token_id": 0}
    model.generation_config = GenerationConfig(
        **ids, **search, bad_words_ids=[[pad]], renormalize_logits=True
    )
    model.save_pretrained("model")


def decode(batch_size: int) -> None:
    """Print the lines a second, and then the translations."""
    tokenizer, model = (
        MarianTokenizer.from_pretrained("model"),
        MarianMTModel.from_pretrained("model"),
    )
    lines, texts = lines_of("text.zh"), []
    model.generate(**tokenizer(lines[:1], return_tensors="pt"), max_length=3, min_length=0)
    started = time.perf_counter()
    for at in range(0, len(lines), batch_size):
        batch = tokenizer(lines[at : at + batch_size], padding=True, return_tensors="pt")
        texts += tokenizer.batch_decode(model.generate(**batch), skip_special_tokens=True)
    print(len(lines) / (time.perf_counter() - started), *texts, sep="\n")


def train(rows: int, bfloat16: int) -> None:
    """Print the target tokens a second, the first step aside."""
    tokenizer, model = (
        MarianTokenizer.from_pretrained("model"),
        MarianMTModel.from_pretrained("model"),
    )
    optimizer = torch.optim.Adam(model.train().parameters(), 1e-5, fused=True)
    sources, targets, steps = lines_of("text.zh"), lines_of("text.en"), []
    for at in range(0, len(sources), rows):
        text = {"text": sources[at : at + rows], "text_target": targets[at : at + rows]}
        batch = tokenizer(**text, padding=True, return_tensors="pt")
        batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
        started = time.perf_counter()
        with torch.autocast("cpu", torch.bfloat16, enabled=bool(bfloat16)):
            loss = model(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 25)
        optimizer.step()
        optimizer.zero_grad()
        steps.append((int((batch["labels"] != -100).sum()), time.perf_counter() - started))
    tokens, seconds = map(sum, zip(*steps[1:], strict=True))
    print(tokens / seconds)


if __name__ == "__main__":
    {"make": make, "decode": decode, "train": train}[sys.argv[1]](*map(int, sys.argv[2:]))
