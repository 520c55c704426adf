"""What a state says besides its stop: estimates, differences, standings and warnings."""
