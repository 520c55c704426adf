"""How long an experiment will take, given guesses of the means."""
