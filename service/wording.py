"""Figures in the text of commands and reports."""

UNKNOWN = "-"


def number(value: float | None) -> str:
    """Four significant digits, or all of those before the point."""
    if value is None:
        return UNKNOWN
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
