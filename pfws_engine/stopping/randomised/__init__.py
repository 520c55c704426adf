"""The rule that rests on the randomisation alone. docs/stopping.md derives it."""
