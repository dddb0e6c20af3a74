"""The environments that a controller lives in."""
