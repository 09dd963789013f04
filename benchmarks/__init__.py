"""Timings of all that users call, beside the peers. `python -m benchmarks --help` says how."""
