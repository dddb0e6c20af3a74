"""Burton's cycle: a genetic algorithm and TD control take turns at one tabular policy."""
