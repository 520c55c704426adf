"""What every floor of the engine builds on: arrays, moments, fields, limits and errors."""
