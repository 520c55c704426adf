"""Benchmarks of the engine alone. docs/benchmarks.md has the commands and the results."""
