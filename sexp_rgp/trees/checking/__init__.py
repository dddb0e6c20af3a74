"""The parts of the checker in `equivalence`. None of them knows the simplifier's rules."""
