"""What the rewards say about each arm: running statistics, means and confidence intervals."""
