"""Each job that a user can ask for, written once for the commands, the REPL and Python.

These modules import numpy, rich and the engine late, so that a job loads only what it uses.
"""
