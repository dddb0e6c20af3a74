"""A search's first trees, fitted to a teacher: a network, a function or a log."""
