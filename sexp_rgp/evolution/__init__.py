"""Variation, selection, the compiled engine, run folders and studies."""
