"""Other programs' messages and tool calls, each read in one place."""
