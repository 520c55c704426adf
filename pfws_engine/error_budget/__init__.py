"""The one place where δ is shared out. See "Sharing δ" in docs/internals/stopping.md.

`parts` divides it among the tests that an experiment may start. `stops` divides one such part among
the comparisons that could make a stop wrong, and `shares` does the same for limits.
"""
