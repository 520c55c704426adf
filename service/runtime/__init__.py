"""What runs the rules: locks, transactions, caches and background jobs."""
