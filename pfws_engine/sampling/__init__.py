"""Samplers: which actions to play next.

`base` has the interface, and `choice` picks a definition's sampler.
"""
