"""Where states are few and whole: learn a model by playing, solve it, and make trees of that."""
