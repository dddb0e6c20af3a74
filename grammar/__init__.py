"""The lark grammars of s-expressions, and of other tools' trees."""
