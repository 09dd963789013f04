"""Users' own fusions, architectures and metrics, which installed packages give by entry points."""

import sys
from collections.abc import Iterator, Mapping
from hashlib import sha256
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

from jaxmt.errors import UserError

Class = TypeVar("Class")


class Plugin(NamedTuple):
    """One entry point, in the group `jaxmt.fusions`, `jaxmt.architectures` or `jaxmt.metrics`."""

    kind: str  # such as "fusion"
    entry: EntryPoint

    @property
    def label(self) -> str:
        return f"{self.kind} {self.entry.name}"

    @property
    def package(self) -> str:
        return self.entry.dist.name if self.entry.dist else self.entry.module

    def load(self, base: type = object) -> Any:
        """Import the class, which must be a subclass of `base`."""
        try:
            found = self.entry.load()
        except Exception as error:  # the user's own code, which may fail in any way
            raise UserError(
                f"The {self.label}, of the package {self.package}, "
                f"failed to load with {type(error).__name__}: {error}."
            ) from error
        if not (isinstance(found, type) and issubclass(found, base)):
            wanted = "a class" if base is object else f"a subclass of {base.__name__}"
            raise UserError(f"The {self.label}, {self.entry.value}, must be {wanted}.")
        return found

    def code_digest(self) -> str:
        """Hash its package's source, so that an edit leaves no stale result in a work folder."""
        self.load()
        top = sys.modules[self.entry.module.partition(".")[0]]
        files = [path for at in getattr(top, "__path__", []) for path in Path(at).rglob("*.py")]
        code = (path.read_bytes() for path in sorted(files) or [Path(str(top.__file__))])
        return sha256(b"\0".join(code)).hexdigest()


def find_plugin(kind: str, name: str) -> Plugin | None:
    found = [Plugin(kind, entry) for entry in entry_points(group=f"jaxmt.{kind}s", name=name)]
    if len(found) > 1:
        packages = " and ".join(sorted(each.package for each in found))
        raise UserError(f"{packages} each have a {kind} named {name!r}; uninstall one.")
    return found[0] if found else None


def require_plugins(packages: Mapping[str, str], model: Path) -> None:
    """Refuse a model that needs a missing plugin. `packages` gives each one's by its label."""
    for label, package in packages.items():
        if not find_plugin(*label.split(" ", 1)):
            raise UserError(f"{model} needs the {label}, so install the package {package}.")


class Registry(Mapping[str, Class], Generic[Class]):
    """jaxmt's own classes of one kind by name, and after them those of installed packages."""

    def __init__(self, kind: str, base: type, own: Mapping[str, Class]) -> None:
        self._kind, self._base, self.own = kind, base, own

    def plugin(self, name: str) -> Plugin | None:
        return None if name in self.own else find_plugin(self._kind, name)

    def __getitem__(self, name: str) -> Class:
        return plugin.load(self._base) if (plugin := self.plugin(name)) else self.own[name]

    def __setitem__(self, name: str, value: Class) -> NoReturn:
        raise UserError(
            f"no later process would find the {self._kind} {name!r}, "
            f"so make it an entry point in the group jaxmt.{self._kind}s"
        )

    def __iter__(self) -> Iterator[str]:
        installed = sorted(entry_points(group=f"jaxmt.{self._kind}s").names)
        return iter(dict.fromkeys([*self.own, *installed]))

    def __len__(self) -> int:
        return sum(1 for _ in self)
