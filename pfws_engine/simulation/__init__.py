"""Experiments against simulated rewards, and forecasts of their length."""
