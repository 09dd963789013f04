"""`python -m tests.with_new_settings MODULE ARGUMENTS...` runs a module as a later release would.

Every architecture, config and pipeline has one more field, with a default.
"""

import dataclasses
import runpy
import sys

_dataclass = dataclasses.dataclass


def with_a_new_field(cls=None, **options):
    if cls is None:
        return lambda cls: with_a_new_field(cls, **options)
    if cls.__module__.startswith(("jaxmt.config.", "jaxmt.text.pipeline")):
        cls.__annotations__["novel"] = tuple[int, ...]
        cls.novel = dataclasses.field(default=(7,), kw_only=True)
    return _dataclass(cls, **options)


if __name__ == "__main__":
    dataclasses.dataclass = with_a_new_field
    from jaxmt.config.architecture import LSTMConfig
    from jaxmt.text.pipeline import Pipeline

    assert LSTMConfig().novel == Pipeline("zh", "tokens", True).novel == (7,)
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
