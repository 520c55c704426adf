"""Evidence that the leader beats a challenger: e-values that hold at every time."""
