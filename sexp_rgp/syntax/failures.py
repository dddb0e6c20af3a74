"""What the user reads when a command fails, whether by their mistake or the machine's limits."""

SYSTEM_FAILURES = (MemoryError, OSError, UnicodeEncodeError)


def report(error: Exception) -> str:
    if isinstance(error, UnicodeEncodeError):
        return f"error: cannot write {error.object[:60]!a} as {error.encoding}; use another name"
    if isinstance(error, MemoryError):
        return "error: out of memory; for a search, lower `population`, `max_nodes` or --workers"
    if isinstance(error, OSError):
        return f"error: {error.filename or 'input or output failed'}: {error.strerror or error}"
    return str(error)
