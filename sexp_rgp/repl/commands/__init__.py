"""The commands. Each is a Python function of the session, offered as a Lisp function."""
