"""An exported model: a CTranslate2 folder, with our text pipelines and manifest beside it."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jaxmt.config.settings import DecodeConfig
from jaxmt.config.validation import stored
from jaxmt.io.folders import new_folder
from jaxmt.store.manifest import EXPORT, MANIFEST, model_digest, read_manifest, reading
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.vocabulary import SPECIALS


@dataclass(frozen=True, eq=False)
class ExportedModel:
    """What a `Translator` reads of a `Model`, with the weights left to CTranslate2."""

    folder: Path
    sources: tuple[Pipeline]
    target: Pipeline
    decode: DecodeConfig
    source_limit: int | None
    provenance: Mapping[str, Any]
    right_to_left: bool
    max_tokens: int
    parameter_count: int
    ancestry: set[str]
    digest: str

    @classmethod
    def load(cls, folder: Path) -> "ExportedModel":
        manifest = read_manifest(folder, EXPORT)
        with reading(folder, MANIFEST):
            return cls(
                folder,
                sources=(Pipeline.load(folder / "source"),),
                target=Pipeline.load(folder / "target"),
                decode=stored(DecodeConfig, manifest["decode"]),
                source_limit=manifest["source_limit"],
                provenance=manifest["provenance"],
                right_to_left=manifest["right_to_left"],
                max_tokens=manifest["max_tokens"],
                parameter_count=manifest["parameters"],
                ancestry=set(manifest["ancestry"]),
                digest=model_digest(folder),
            )

    @property
    def weight_bytes(self) -> int:
        return (self.folder / "model.bin").stat().st_size

    def save(self, folder: Path) -> None:
        """Copy the folder, which appears only when it is whole."""
        with new_folder(folder) as draft:
            shutil.copytree(self.folder, draft, dirs_exist_ok=True)


def token_names(pipeline: Pipeline) -> list[str]:
    """Each id's name for CTranslate2, where text that spells a special must differ from it."""
    return [*SPECIALS, *(f"{each} " if each in SPECIALS else each for each in pipeline.entries)]
