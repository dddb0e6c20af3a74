"""Each operator's name, types, meaning and help, declared once."""
