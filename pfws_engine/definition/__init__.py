"""What an experiment asks, and how large it may be."""
