"""`rgp tune`: new values for the numbers in a program's own text."""
