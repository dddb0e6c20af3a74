"""The current controller, and the lifetime of it that the prompt is looking at."""
