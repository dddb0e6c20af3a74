"""Studies: many runs of several algorithms, and what they show."""
