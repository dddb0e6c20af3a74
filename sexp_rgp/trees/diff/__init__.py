"""How two programs differ: in structure, and in what they do."""
