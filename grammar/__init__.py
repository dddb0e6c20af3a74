"""The lark grammar of s-expressions."""
