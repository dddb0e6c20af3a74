"""The environments that a controller lives in."""

LISP_WORLD_SUFFIX = ".world"
# The keys of `registry.FILE_KINDS`, for code that must start without numpy.
MAP_SUFFIXES = (".maze", ".track", LISP_WORLD_SUFFIX)
