"""The rules by which `simplify` shrinks a tree, and the walk that applies them."""
