"""Load on a real server, over loopback. Each figure is a ratio within one run."""
