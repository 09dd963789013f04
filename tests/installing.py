"""Makes a folder an installed package for the length of a test, as pip would but offline."""

import sys
import tomllib


def install(folder, monkeypatch):
    """Put the folder on the path, with the entry points that its pyproject.toml declares."""
    project = tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
    record = folder / f"{project['name'].replace('-', '_')}-0.dist-info"
    record.mkdir(exist_ok=True)
    (record / "METADATA").write_text(f"Name: {project['name']}\nVersion: 0\n")
    groups = (
        f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in entries.items())
        for group, entries in project["entry-points"].items()
    )
    (record / "entry_points.txt").write_text("".join(groups))
    monkeypatch.syspath_prepend(folder)
    for module in folder.glob("*.py"):
        sys.modules.pop(module.stem, None)
