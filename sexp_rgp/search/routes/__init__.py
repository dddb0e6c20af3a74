"""The default search for a world that repeats, such as a static maze."""
