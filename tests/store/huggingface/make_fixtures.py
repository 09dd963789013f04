"""Makes the tiny models of this folder, and records what transformers does with them.

It needs torch, transformers, sentencepiece and protobuf, and not jaxmt. The text is made up here.
"""

import io
import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

import sentencepiece
import tokenizers
import torch
import transformers as hf

WORDS = dict(
    zip(
        [
            "我",
            "你",
            "喜欢",
            "学习",
            "中文",
            "今天",
            "天气",
            "很好",
            "朋友",
            "北京",
            "看",
            "书",
            "喝",
            "茶",
            "不",
            "，",
        ],
        [
            "I",
            "you",
            "like",
            "study",
            "Chinese",
            "today",
            "weather",
            "fine",
            "friend",
            "Beijing",
            "read",
            "books",
            "drink",
            "tea",
            "not",
            ",",
        ],
        strict=True,
    )
)
SHAPE = {
    "d_model": 16,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 24,
    "decoder_ffn_dim": 12,
    "max_position_embeddings": 256,
    "dropout": 0.0,
    "attention_dropout": 0.0,
    "encoder_layerdrop": 0.0,
    "decoder_layerdrop": 0.0,
    "init_std": 0.2,
}
TAGS = {"m2m100": ("zh", "en"), "nllb": ("zho_Hans", "eng_Latn"), "mbart": ("zh_CN", "en_XX")}
SEARCH = {
    "marian": {"renormalize_logits": True, "forced_eos_token_id": 0, "max_length": 40},
    "m2m100": {"early_stopping": True, "max_length": 12},
    "bart": {
        "forced_bos_token_id": 0,
        "forced_eos_token_id": 2,
        "length_penalty": 2.0,
        "max_length": 14,
    },
    "nllb": {"early_stopping": "never", "length_penalty": 0.7, "max_length": 14},
    "mbart": {
        "forced_eos_token_id": 2,
        "no_repeat_ngram_size": 2,
        "min_length": 6,
        "max_length": 14,
    },
}


def made_up_pairs(count, seed):
    rng = random.Random(seed)
    sentences = [rng.choices(list(WORDS), k=rng.randint(1, 7)) for _ in range(count)]
    return [("".join(words), " ".join(WORDS[word] for word in words)) for words in sentences]


def train_pieces(lines, path, size, kind, normalization):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        vocab_size=size,
        hard_vocab_limit=False,
        model_type=kind,
        normalization_rule_name=normalization,
        minloglevel=2,
    )
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [processor.id_to_piece(index) for index in range(3, len(processor))]


def make_tokenizer(family, pairs, folder, size=90, normalization="identity"):
    sources, targets = zip(*pairs, strict=True)
    if family == "marian":
        sides = ("source", sources), ("target", targets)
        pieces = {
            piece
            for side, lines in sides
            for piece in train_pieces(lines, folder / f"{side}.spm", size, "unigram", normalization)
        }
        tokens = ["</s>", "<unk>", *sorted(pieces), "<pad>"]
        (folder / "vocab.json").write_text(json.dumps({t: at for at, t in enumerate(tokens)}))
        files = (str(folder / name) for name in ("source.spm", "target.spm", "vocab.json"))
        return hf.MarianTokenizer(*files, source_lang="zho", target_lang="eng")
    if family == "bart":
        trained = tokenizers.ByteLevelBPETokenizer()
        specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        trained.train_from_iterator([*sources, *targets], 350, special_tokens=specials)
        trained.save_model(str(folder))
        return hf.BartTokenizer.from_pretrained(folder)
    path, kind = folder / "sentencepiece.bpe.model", "unigram" if family == "mbart" else "bpe"
    pieces = train_pieces([*sources, *targets], path, size, kind, normalization)
    languages = dict(zip(("src_lang", "tgt_lang"), TAGS[family], strict=True))
    if family == "m2m100":
        tokens = ["<s>", "<pad>", "</s>", "<unk>", *sorted(pieces)]
        (folder / "vocab.json").write_text(json.dumps({t: at for at, t in enumerate(tokens)}))
        return hf.M2M100Tokenizer(str(folder / "vocab.json"), str(path), **languages)
    if family == "mbart":
        return hf.MBart50Tokenizer.from_pretrained(folder, **languages)
    tags = ["deu_Latn", "eng_Latn", "zho_Hans", "zho_Hant"]
    return hf.NllbTokenizer.from_pretrained(folder, extra_special_tokens=tags, **languages)


def make_model(family, tokenizer, pairs, steps=120):
    """A model that has trained just enough to end its sentences, and is still unsure."""
    torch.manual_seed(0)
    size, pad, search = len(tokenizer), tokenizer.pad_token_id, dict(SEARCH[family])
    if family == "marian":
        ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": 0}
        options = {"activation_function": "swish", "scale_embedding": True}
        model = hf.MarianMTModel(hf.MarianConfig(vocab_size=size, **ids, **options, **SHAPE))
        search["bad_words_ids"] = [[pad]]
    else:
        ids = {"pad_token_id": pad, "decoder_start_token_id": 2, "eos_token_id": 2}
        if family == "bart":
            model = hf.BartForConditionalGeneration(hf.BartConfig(vocab_size=size, **SHAPE))
        elif family == "mbart":
            model = hf.MBartForConditionalGeneration(hf.MBartConfig(vocab_size=size, **SHAPE))
        else:
            size += 108 * (family == "m2m100")  # its tags and spare rows
            model = hf.M2M100ForConditionalGeneration(hf.M2M100Config(vocab_size=size, **SHAPE))
    with torch.no_grad():  # so that no bias, norm or start is left at a value that hides it
        for weight in [*model.parameters(), getattr(model, "final_logits_bias", torch.zeros(1))]:
            weight += 0.1 * torch.randn_like(weight) * (weight.requires_grad or len(weight) == 1)
    optimizer, rng = torch.optim.Adam(model.parameters(), 0.02), random.Random(0)
    for _ in range(steps):
        sources, targets = map(list, zip(*rng.sample(pairs, 16), strict=True))
        batch = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
        batch["labels"][batch["labels"] == pad] = -100
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    model.generation_config = hf.GenerationConfig(num_beams=3, **ids, **search)
    return model.eval()


@torch.no_grad()
def record(model, tokenizer, pairs, tagged):
    """Tokens, forced scores, and greedy and beam output, without any forced tag."""
    rows, first = [], int(tagged)
    for at in range(0, len(pairs), 32):
        sources, targets = map(list, zip(*pairs[at : at + 32], strict=True))
        batch = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
        labels, pad = batch.pop("labels"), tokenizer.pad_token_id
        scores = model(**batch, labels=labels).logits.log_softmax(-1).gather(-1, labels[..., None])
        totals = (scores[..., 0] * (labels != pad))[:, first:].sum(1).tolist()
        forced = {"forced_bos_token_id": int(labels[0, 0])} if tagged else {}
        greedy = model.generate(**batch, **forced, num_beams=1)
        beam = model.generate(**batch, **forced, return_dict_in_generate=True, output_scores=True)

        def tokens(ids, start=0):
            ids = [*ids.tolist()[start:], tokenizer.eos_token_id]
            return tokenizer.convert_ids_to_tokens(ids[: ids.index(tokenizer.eos_token_id)])

        rows += [
            {
                "source": sources[row],
                "target": targets[row],
                "source_tokens": tokens(batch["input_ids"][row]),
                "target_tokens": tokens(labels[row], first),
                "score": round(totals[row], 5),
                "greedy": tokens(greedy[row], 1 + first),
                "beam": tokens(beam.sequences[row], 1 + first),
                "beam_score": round(float(beam.sequences_scores[row]), 5),
                "text": tokenizer.decode(
                    beam.sequences[row, 1 + first :], skip_special_tokens=True
                ),
            }
            for row in range(len(sources))
        ]
    return rows


def save(family, model, tokenizer, folder):
    """Each family in another of the layouts that the Hub has."""
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder, max_shard_size="20KB" if family == "nllb" else "5GB")
    if family in ("marian", "m2m100"):
        (folder / "model.safetensors").unlink()
        legacy = {"_use_new_zipfile_serialization": family == "m2m100"}
        torch.save(model.state_dict(), folder / "pytorch_model.bin", **legacy)


def main(families):
    torch.set_num_threads(1)
    pairs = made_up_pairs(300, seed=0)
    tried = [
        *made_up_pairs(13, seed=1),
        ("我喜欢龘龘茶", "I like Żubr"),
        ("茶" * 12, "tea " * 11 + "tea"),
    ]
    for family in families:
        folder = Path(__file__).parent / family
        shutil.rmtree(folder, ignore_errors=True)
        with tempfile.TemporaryDirectory() as scratch:
            tokenizer = make_tokenizer(family, pairs, Path(scratch))
            model = make_model(family, tokenizer, pairs)
            save(family, model, tokenizer, folder)
        rows = (
            json.dumps(row, ensure_ascii=False)
            for row in record(model, tokenizer, tried, family != "marian")
        )
        (folder / "expected.jsonl").write_text("\n".join(rows) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:] or SEARCH)
