"""A translator's weights with all that they need, and the folder that stores them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
from flax.traverse_util import flatten_dict, path_aware_map
from jax.typing import DTypeLike
from jaxtyping import PyTree

from jaxmt.config.architecture import Architecture, position_limits
from jaxmt.config.settings import MAX_TOKENS, DecodeConfig
from jaxmt.config.validation import stored
from jaxmt.data.shortlist import Shortlist
from jaxmt.errors import UserError
from jaxmt.fusion.build import build_network, initial_params, plugin_code, plugins_of
from jaxmt.io.folders import json_digest
from jaxmt.models.seq2seq import Seq2Seq
from jaxmt.plugins import require_plugins
from jaxmt.store.arrays import array_digest, load_arrays, save_arrays
from jaxmt.store.manifest import MANIFEST, new_model_folder, read_manifest, reading
from jaxmt.text.pipeline import Pipeline

SHORTLIST = "shortlist.npz"


@dataclass(frozen=True, eq=False)
class Model:
    """A translator as it is stored: its shape, text pipelines, weights and decoding settings."""

    architecture: Architecture
    sources: tuple[Pipeline, ...]
    target: Pipeline
    decode: DecodeConfig
    source_limit: int | None = None  # longer sentences are cut; None leaves every line whole
    provenance: Mapping[str, Any] = field(default_factory=dict)
    params: PyTree = field(default=None, repr=False)
    right_to_left: bool = False  # the network sees both sides back to front
    shortlist: Shortlist | None = field(default=None, repr=False)

    def network(self, dtype: DTypeLike = "float32") -> Seq2Seq:
        sizes = [len(source.vocabulary) for source in self.sources]
        return build_network(self.architecture, sizes, len(self.target.vocabulary), dtype)

    def initialized(self, seed: int, known: PyTree = None) -> "Model":
        """Give the model random weights, except wherever the tree `known` has them."""
        given = flatten_dict(known or {})
        fresh = initial_params(self.network(), len(self.sources), seed, frozenset(given))
        return replace(self, params=path_aware_map(given.get, jax.device_get(fresh)))

    @property
    def parameter_count(self) -> int:
        return sum(leaf.size for leaf in jax.tree.leaves(self.params))

    @property
    def weight_bytes(self) -> int:
        return sum(leaf.nbytes for leaf in jax.tree.leaves(self.params))

    @property
    def max_tokens(self) -> int:
        """The longest sequence that the network can read or write, its end included."""
        return min([MAX_TOKENS, *position_limits(self.architecture)])

    @cached_property
    def digest(self) -> str:
        """A hash that is equal for models that translate alike."""
        parts = [self.architecture, self.sources, self.target, array_digest(self.params)]
        parts += [array_digest(self.shortlist)] if self.shortlist else []
        parts += plugin_code(self.architecture).values()
        return json_digest([*parts, self.decode, self.source_limit, self.right_to_left])

    @property
    def lineage(self) -> str:
        """A hash that is shared by the checkpoints of one training, however long it ran."""
        return self.provenance.get("lineage") or array_digest(self.params)

    @property
    def ancestry(self) -> set[str]:
        """Its own lineage, and that of each model that it was fine-tuned or fused from."""
        return {self.lineage, *self.provenance.get("ancestors", ())}

    def save(self, folder: Path) -> None:
        """Write the folder, which appears only when it is whole."""
        names = ["source", *(f"source-{n}" for n in range(2, len(self.sources) + 1)), "target"]
        settings = {
            "architecture": asdict(self.architecture),
            "decode": asdict(self.decode),
            "source_limit": self.source_limit,
            "right_to_left": self.right_to_left,
            "provenance": self.provenance,
            "pipelines": names,
            "weights": array_digest(self.params),
            "digest": self.digest,
        }
        if plugins := plugins_of(self.architecture):
            settings["packages"] = {plugin.label: plugin.package for plugin in plugins}
        with new_model_folder(folder, settings, "translator") as draft:
            for name, pipeline in zip(names, [*self.sources, self.target], strict=True):
                pipeline.save(draft / name)
            save_arrays(draft / "weights", self.params)
            if self.shortlist:
                self.shortlist.save(draft / SHORTLIST)

    @classmethod
    def load(cls, folder: Path) -> "Model":
        manifest = read_manifest(folder, "translator")
        require_plugins(manifest.get("packages", {}), folder)
        with reading(folder, MANIFEST):
            *sources, target = (Pipeline.load(folder / name) for name in manifest["pipelines"])
            return cls(
                architecture=stored(Architecture, manifest["architecture"]),
                sources=tuple(sources),
                target=target,
                decode=stored(DecodeConfig, manifest["decode"]),
                source_limit=manifest["source_limit"],
                provenance=manifest["provenance"],
                params=load_arrays(folder / "weights", manifest["weights"]),
                right_to_left=manifest["right_to_left"],
                shortlist=Shortlist.load(folder / SHORTLIST),
            )


def shared_pipelines(
    models: Sequence[Model],
) -> tuple[tuple[Pipeline, ...], tuple[tuple[int, ...], ...]]:
    """List the distinct source pipelines of an ensemble or fusion, and which each member reads."""
    for number, model in enumerate(models[1:], 2):
        if model.target.entries != models[0].target.entries:
            raise UserError(
                f"Models 1 and {number} have different target vocabularies, so they cannot be "
                "ensembled or fused; translate with each and use `jaxmt combine`."
            )
    distinct = tuple(dict.fromkeys(source for model in models for source in model.sources))
    return distinct, tuple(tuple(map(distinct.index, model.sources)) for model in models)
