"""The two rules. Each is one package, with its own sums, sampler and test.

`pooled` is the paper's model: means stay put, and each arm is judged by all its rewards.
`randomised` rests on its own draws, and holds however the means move. `base` is what both give.
"""
