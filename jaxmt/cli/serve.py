"""`jaxmt serve`"""

from typing import Annotated, Any

import typer

import jaxmt
from jaxmt.cli import options
from jaxmt.console import notice
from jaxmt.runtime.memory import keep_freed_memory
from jaxmt.store.manifest import is_export


def serve(
    models: options.Models,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    beam: options.Beam = None,
    batch_size: options.BatchSize = None,
    shortlist: options.Shortlist = None,
    glossary: options.Glossary = None,
    memory: options.Memory = None,
    names: options.Names = None,
    keep: options.Keep = None,
    raw: options.Raw = None,
    replace_unknown: options.ReplaceUnknown = None,
    weights: options.Weights = None,
    mixing: options.Mixing = "probabilities",
    precision: options.Precision = "auto",
    direction: options.Direction = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    separator: options.Separator = None,
) -> None:
    """Serve a translator or a transliterator, as a JSON API and a page."""
    from jaxmt.serve.server import bind, run_server

    keep_freed_memory(one_arena=not is_export(models[0]))
    with bind(host, port) as listener:
        given: dict[str, Any] = {
            "glossary": glossary,
            "memory": memory,
            "encoding": encoding,
            "columns": columns,
            "separator": separator,
            "direction": direction,
            "names": names,
            "keep": keep or None,
            "raw": raw,
            "replace_unknown": replace_unknown,
            "weights": weights,
            "mixing": None if mixing == "probabilities" else mixing,
            "precision": None if precision == "auto" else precision,
        }
        model = jaxmt.load(
            *models, **{key: each for key, each in given.items() if each is not None}
        )
        app = jaxmt.create_app(model, beam=beam, batch_size=batch_size, shortlist=shortlist)
        notice("Compiling; a later start will reuse this work.")
        run_server(app, listener)
