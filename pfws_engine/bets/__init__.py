"""Evidence against a hypothesis about means: e-values that hold however often they are read."""
