"""How an experiment begins, and what an admin does to it."""
