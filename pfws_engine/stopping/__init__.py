"""Stopping rules: which action leads, and whether the evidence is enough to stop.

`base` has the interface, and `choice` picks a definition's rule.
"""
