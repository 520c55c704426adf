"""The default rule, which rests on its own random draws and so holds however the means move.

    sampler → lottery → epochs → ledger → scores → sums → evidence → swaps or actions → analysis

`rule` is the way in. See "The randomised rule" in docs/internals/stopping.md.
"""
