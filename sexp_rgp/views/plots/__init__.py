"""Pictures and films, drawn with matplotlib."""
