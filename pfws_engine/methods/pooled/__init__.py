"""The paper's model: means stay put, so each arm's rewards are pooled. `rule` is the way in.

P-FWS itself is in `paper_sampler`, and the default sampler in `tuned_sampler`.
"""
