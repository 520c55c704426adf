"""What the sums show: the decision, the warnings and the holdout."""
