"""Tree-to-tree work: simplify, diff and export."""
