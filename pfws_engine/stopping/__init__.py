"""Who leads, who comes closest, and whether the evidence is enough to stop."""
