"""Worlds written in Lisp: one `defworld`, which the interpreter steps and the engine compiles."""
