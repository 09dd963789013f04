"""A translator's weights with all that they need, and the folder that stores them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
from flax.traverse_util import flatten_dict, path_aware_map
from jax.typing import DTypeLike
from jaxtyping import PyTree
from pydantic import PositiveInt, TypeAdapter

from jaxmt.config.architecture import Architecture
from jaxmt.config.settings import DecodeConfig
from jaxmt.errors import UserError
from jaxmt.io.folders import json_digest, new_folder
from jaxmt.models.build import build_network, initial_params
from jaxmt.models.seq2seq import Seq2Seq
from jaxmt.store.arrays import DamagedError, array_digest, load_arrays, save_arrays
from jaxmt.text.pipeline import Pipeline

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Model:
    architecture: Architecture
    sources: tuple[Pipeline, ...]
    target: Pipeline
    decode: DecodeConfig
    source_limit: int | None = None  # longer sentences are cut; None leaves every line whole
    provenance: Mapping[str, Any] = field(default_factory=dict)
    params: PyTree = field(default=None, repr=False)
    right_to_left: bool = False  # the network sees both sides back to front

    def network(self, dtype: DTypeLike = "float32") -> Seq2Seq:
        sizes = [len(source.vocabulary) for source in self.sources]
        return build_network(self.architecture, sizes, len(self.target.vocabulary), dtype)

    def initialized(self, seed: int, known: PyTree = None) -> "Model":
        """The model with random weights, except wherever the tree `known` has them."""
        given = flatten_dict(known or {})
        fresh = initial_params(self.network(), len(self.sources), seed, frozenset(given))
        return replace(self, params=path_aware_map(given.get, jax.device_get(fresh)))

    @property
    def parameter_count(self) -> int:
        return sum(leaf.size for leaf in jax.tree.leaves(self.params))

    @cached_property
    def digest(self) -> str:
        """Equal for models that translate alike."""
        direction = ["right-to-left"] * self.right_to_left
        return json_digest([self._digests(), self.decode, self.source_limit, *direction])

    def save(self, folder: Path) -> None:
        """Write the folder, which appears only when it is whole."""
        with new_folder(folder) as draft:
            manifest = {
                "format": FORMAT_VERSION,
                "architecture": asdict(self.architecture),
                "decode": asdict(self.decode),
                "source_limit": self.source_limit,
                "right_to_left": self.right_to_left,
                "provenance": self.provenance,
                "sha256": self._digests(),
            }
            text = json.dumps(manifest, ensure_ascii=False, indent=1)
            (draft / "model.json").write_text(text, encoding="utf-8")
            for name, pipeline in self._pipelines().items():
                pipeline.save(draft / name)
            save_arrays(draft / "weights", self.params)

    @classmethod
    def load(cls, folder: Path) -> "Model":
        if not (folder / "model.json").is_file():
            fault = "has no model.json" if folder.is_dir() else "is not a folder"
            raise UserError(f"{folder} is no model, since it {fault}.")
        try:
            return cls._read(folder)
        except DamagedError as error:
            raise UserError(f"The model {folder} is damaged: {error}.") from error

    @classmethod
    def _read(cls, folder: Path) -> "Model":
        with _reading("model.json"):
            manifest = json.loads((folder / "model.json").read_bytes())
            if manifest["format"] > FORMAT_VERSION:
                raise UserError(
                    f"{folder} has format {manifest['format']}; upgrade jaxmt to read it."
                )
            digests, provenance = dict(manifest["sha256"]), dict(manifest["provenance"])
            architecture: Any = TypeAdapter(Architecture).validate_python(manifest["architecture"])
            decode = TypeAdapter(DecodeConfig).validate_python(manifest["decode"])
            limit: Any = TypeAdapter(PositiveInt | None).validate_python(manifest["source_limit"])
            turned = TypeAdapter(bool).validate_python(manifest.get("right_to_left", False))
            if json_digest(architecture) != digests["architecture"]:
                raise DamagedError("the architecture in model.json is not that of its weights")
        pipelines = []
        for name in [*(name for name in digests if name.startswith("source")), "target"]:
            with _reading(f"the vocabulary in {name}"):
                pipelines.append(Pipeline.load(folder / name))
                if pipelines[-1].digest != digests[name]:
                    raise DamagedError(f"the vocabulary in {name} does not match its weights")
        params = load_arrays(folder / "weights", digests.get("weights", ""))
        *sources, target = pipelines
        return cls(architecture, (*sources,), target, decode, limit, provenance, params, turned)

    def _pipelines(self) -> dict[str, Pipeline]:
        names = ["source", *(f"source-{number}" for number in range(2, len(self.sources) + 1))]
        return dict(zip([*names, "target"], [*self.sources, self.target], strict=True))

    def _digests(self) -> dict[str, str]:
        return {name: pipeline.digest for name, pipeline in self._pipelines().items()} | {
            "architecture": json_digest(self.architecture),
            "weights": array_digest(self.params),
        }


def shared_pipelines(
    models: Sequence[Model],
) -> tuple[tuple[Pipeline, ...], tuple[tuple[int, ...], ...]]:
    """The distinct source pipelines of models that work together, and those that each reads."""
    for number, model in enumerate(models[1:], 2):
        if model.target.entries != models[0].target.entries:
            raise UserError(
                f"Models 1 and {number} have different target vocabularies, so they cannot be "
                "ensembled or fused; translate with each and use `jaxmt combine`."
            )
    distinct = tuple(dict.fromkeys(source for model in models for source in model.sources))
    return distinct, tuple(tuple(map(distinct.index, model.sources)) for model in models)


@contextmanager
def _reading(part: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DamagedError(f"{part} cannot be read") from error
