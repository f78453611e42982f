"""What the CLI, the pytest plugin and users' programs all call."""
