"""Benchmarks of the engine alone. docs/internals/benchmarks.md has the commands and the results."""
