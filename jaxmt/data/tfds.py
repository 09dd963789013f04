"""tensorflow-datasets' translation corpora, written once as plain files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock

from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.io.cache import cache_folder
from jaxmt.io.folders import json_digest, new_folder

_SET_NAMES = {"validation": "dev"}
_EXAMPLES_AT_ONCE = 10_000


def tfds_folder(name: str, source: str, target: str) -> Path:
    """A folder with a pair of files for each split. TFDS_DATA_DIR says where datasets lie."""
    try:
        builder = _prepared(name, [source, target])
        sizes = {split: [i.num_examples, i.num_bytes] for split, i in builder.info.splits.items()}
        languages = sorted([source, target])
        key = json_digest([str(builder.data_dir), sizes, languages])[:16]
        folder = cache_folder() / f"tfds-{builder.name}-{key}"
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                notice(f"Writing tfds:{name} as text, in {folder}.")
                with new_folder(folder) as draft:
                    for split in sizes:
                        _export(builder, split, languages, draft)
        return folder
    except UserError:
        raise
    except ImportError as error:
        raise UserError(
            f"tfds:{name} needs {error.name or error}, which is not installed."
        ) from error
    except Exception as error:  # a dataset's builder may fail in any way
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise UserError(f"Cannot load tfds:{name}: {cause}.") from error


def _prepared(name: str, languages: list[str]) -> Any:
    import tensorflow_datasets as tfds

    from jaxmt.data.tfds_builders import plain_files

    # Otherwise every call asks Google Cloud Storage for metadata, and stalls when offline.
    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    builder = tfds.builder(name)
    if not set(languages) <= set(builder.info.features.keys()):
        raise UserError(
            f"tfds:{name} has {', '.join(builder.info.features.keys())}; "
            "set data.source and data.target to two of these."
        )
    if builder.is_prepared():
        return builder
    # The lock lies with the data, since those who share that need not share a cache.
    root = cache_folder() if "://" in str(builder.data_dir_root) else Path(builder.data_dir_root)
    with FileLock(root / f".{builder.name}.lock"), plain_files():
        if not (builder := tfds.builder(name)).is_prepared():
            notice(f"Building tfds:{name} in {builder.data_dir}.")
            builder.download_and_prepare(file_format="array_record")
    return builder


def _export(builder: Any, split: str, languages: list[str], folder: Path) -> None:
    first, second = (folder / f"{_SET_NAMES.get(split, split)}.{code}" for code in languages)
    with first.open("wb") as one, second.open("wb") as other:
        for example in _examples(builder, split):
            for file, code in zip((one, other), languages, strict=True):
                text = example[code]
                # A line feed inside a sentence would put the two files out of step.
                line = text.encode() if isinstance(text, str) else text
                file.write(line.replace(b"\n", b" ") + b"\n")


def _examples(builder: Any, split: str) -> Iterator[dict[str, Any]]:
    if builder.info.file_format.value == "tfrecord":  # which only TensorFlow reads
        yield from builder.as_dataset(split).as_numpy_iterator()
        return
    records = builder.as_data_source(split)
    for start in range(0, len(records), _EXAMPLES_AT_ONCE):
        yield from records.__getitems__(range(start, min(start + _EXAMPLES_AT_ONCE, len(records))))
