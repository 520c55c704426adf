"""The experiment loop, as pure functions from one state to the next."""
