"""Counts in words, for messages."""


def counted(count: int, noun: str, plural: str = "") -> str:
    """As in "1 node" or "1,200 nodes". Give the `plural` where it takes more than an s."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
