"""The rgp command."""
