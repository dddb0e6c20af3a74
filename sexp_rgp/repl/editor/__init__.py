"""The line editor: the prompt, its keys, highlighting and completion."""
