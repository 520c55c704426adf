"""The randomised rule's statistics: inverse-probability scores, counted in order of assignment.

`tally` is the way in. See "The randomised rule" in docs/stopping.md.
"""
