"""Warnings that an assumption of the guarantee looks broken."""
