"""Turngate's speed and size, measured beside its peers. Run `python -m benchmarks`; docs/performance.md explains."""
