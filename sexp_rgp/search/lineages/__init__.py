"""The default search for noisy and real-valued worlds: lineages that are mutated and tuned."""
