"""What the scores say to do: where to cut, which target to pick, and whether it will hold on new cases."""
