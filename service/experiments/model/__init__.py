"""What an experiment consists of."""
