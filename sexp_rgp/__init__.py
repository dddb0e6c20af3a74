"""Small, readable Lisp controllers that learn and evolve."""
