"""Downloading a model from the Hugging Face Hub, and only the files that it needs."""

from pathlib import Path

from huggingface_hub import errors, hf_hub_download, snapshot_download

from jaxmt.errors import UserError
from jaxmt.store.huggingface.conversion import read_config

_SMALL_FILES = [
    "README.md",
    *(f"{name}config.json" for name in ("", "generation_", "tokenizer_")),
    *(f"{name}.json" for name in ("tokenizer", "special_tokens_map", "added_tokens", "*vocab")),
    *("source.spm", "target.spm", "sentencepiece.bpe.model"),
]
_WEIGHTS = "model*.safetensors", "pytorch_model*.bin"  # the first kind that the model has


def download(spec: str) -> Path:
    """Fetch `NAME` or `NAME@REVISION` into the Hub client's own cache, and give its folder."""
    name, _, revision = spec.partition("@")
    try:
        config = hf_hub_download(name, "config.json", revision=revision or None)
        read_config(Path(config).parent, f"hf:{spec}")  # refuses before gigabytes are fetched
        for weights in _WEIGHTS:
            wanted = [*_SMALL_FILES, weights, f"{weights}.index.json"]
            folder = Path(snapshot_download(name, revision=revision or None, allow_patterns=wanted))
            if any(folder.glob(weights)):
                break
    except UserError:
        raise
    except Exception as error:  # the client and its transport raise many kinds
        raise UserError(f"Cannot download hf:{spec}: {_cause(error)}.") from error
    return folder


def _cause(error: Exception) -> str:
    match error:
        case errors.GatedRepoError():
            return "it is gated, so accept its terms on the Hub and set HF_TOKEN"
        case errors.RepositoryNotFoundError() | errors.HFValidationError():
            return "the Hub has no such model"
        case errors.RevisionNotFoundError():
            return "it has no such revision"
        case errors.RemoteEntryNotFoundError():
            return "it has no config.json"
        case OSError(strerror=str(reason)):
            return reason.lower()
    return "the Hub cannot be reached or does not offer it; check the name and your connection"
