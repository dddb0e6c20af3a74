"""The lifetime that the prompt is looking at."""
