"""Going through a transliteration run without building anything, to list its stages."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from jaxmt.config.reference import Setting, resolved
from jaxmt.config.transliteration import Transliteration
from jaxmt.data.name_lists import read_lists
from jaxmt.experiments.stages import DryStages, Unbuilt
from jaxmt.translit.run import named_systems, train_sections
from jaxmt.translit.stages import NameStages, TrainedSystem


def rehearse_names(config: Transliteration, stages: DryStages) -> list[Setting]:
    """Note in `stages` the systems and combinations that the run needs, and give its settings."""
    systems = named_systems(config)
    train_sections(_Rehearsal(config.data, read_lists(config.data), stages), systems, config)
    return [*resolved(config)]


class _Rehearsal(NameStages):
    def system(self, name: str, settings: Any, label: str | None = None) -> TrainedSystem:
        return self._or_stand_in(super().system, name, settings, label)

    def _combination(self, *arguments: Any) -> TrainedSystem:  # type: ignore[override]
        return self._or_stand_in(super()._combination, *arguments)

    def _aligned(self) -> dict[str, Any]:
        with suppress(Unbuilt):
            return super()._aligned()
        return {"symbols": "", "skipped": [], "dev_parts": len(self._lists.dev)}

    def _or_stand_in(self, make: Callable[..., TrainedSystem], *arguments: Any) -> TrainedSystem:
        try:
            return make(*arguments)
        except Unbuilt as unbuilt:
            return TrainedSystem("", Path(unbuilt.stage), self._model({}), 0)
