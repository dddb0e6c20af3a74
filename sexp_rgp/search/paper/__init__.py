"""Downing's generational GP."""
