"""Any Gymnasium environment as a world: `gym:ID`, or `gym:module:ID` for a user's own."""

PREFIX = "gym:"


def is_gym(name: str) -> bool:
    return name.lower().startswith(PREFIX)


def module_of(name: str) -> str:
    """The module that opening this world imports; empty if there is none."""
    return name[len(PREFIX) :].rpartition(":")[0] if is_gym(name) else ""


def needs_trust(name: str) -> bool:
    """Whether opening this world imports Python that the name, or a keyword argument, picks."""
    rest = name[len(PREFIX) :]
    # Gymnasium's adapters for old Gym hand their `env_id` argument to an importer.
    return is_gym(name) and (":" in rest or rest.startswith(("GymV21", "GymV26")))


def is_given(name: str) -> bool:
    """Whether this stands for an environment that was given from Python, and not by name."""
    return name.lower().startswith(PREFIX + "<")
