"""Who gets which action."""
