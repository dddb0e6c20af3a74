"""The interpreter: a subset of Common Lisp that knows nothing of worlds or learning."""
