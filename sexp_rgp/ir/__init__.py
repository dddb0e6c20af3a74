"""The typed tree that everything but the interpreter reads: lowering, inlining and validation."""
