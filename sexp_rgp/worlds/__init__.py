"""The environments that a controller lives in."""

# The keys of `registry.FILE_KINDS`, for code that must start without numpy.
MAP_SUFFIXES = (".maze", ".track", ".world")
