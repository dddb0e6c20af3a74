"""The read-eval-print loop and its debugger."""
