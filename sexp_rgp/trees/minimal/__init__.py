"""The smallest tree for a table of states, found within a budget of work."""

# One unit is about one count of a set of rows. This many take a second or two.
DEFAULT_BUDGET = 5_000_000
