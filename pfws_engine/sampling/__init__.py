"""What to try next. Each sampler turns the findings so far into a plan for the next rounds."""
