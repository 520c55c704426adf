"""The rules that pool each arm's rewards into one mean. docs/stopping.md derives them."""
