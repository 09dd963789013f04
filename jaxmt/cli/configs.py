"""`jaxmt configs`"""

from jaxmt.io.writing import write_lines


def configs() -> None:
    """List the shipped configs, for `jaxmt run --config NAME[:PRESET]`."""
    from jaxmt.config.loading import shipped_summaries

    summaries = shipped_summaries()
    width = max(map(len, summaries))
    write_lines(None, (f"{name:{width}}  {summary}" for name, summary in summaries.items()))
