"""A TFDS dataset that comes as an archive. As a config, this registers it and is `baseline`."""

import os
from pathlib import Path

import tensorflow_datasets as tfds

from jaxmt.config import recipes
from jaxmt.io.files import read_lines

get_config = recipes.baseline


class ArchivedTranslate(tfds.core.GeneratorBasedBuilder):
    """The pairs of the archive that ARCHIVE names, in their order."""

    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        features = tfds.features.Translation(["zh", "en"])
        return tfds.core.DatasetInfo(builder=self, features=features, disable_shuffling=True)

    def _split_generators(self, dl_manager):
        folder = Path(dl_manager.download_and_extract(os.environ["ARCHIVE"]))
        splits = {"train": "train", "validation": "dev"}
        return {split: self._generate_examples(folder, name) for split, name in splits.items()}

    def _generate_examples(self, folder, name):
        sides = (read_lines(folder / f"{name}.{code}") for code in ("zh", "en"))
        return enumerate({"zh": zh, "en": en} for zh, en in zip(*sides, strict=True))
