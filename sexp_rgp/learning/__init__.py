"""Q(lambda) over qstates, as plain functions that the engine also compiles."""
