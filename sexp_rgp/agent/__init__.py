"""Where Lisp meets learning: choices, phenotypes, lifetimes and back-coding."""
