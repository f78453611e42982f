"""The one pipeline: case, prompt, output, verdicts, result."""
