"""What an experiment asks, and what the statistics take for its arms."""
