"""What a user writes: options, templates, and the files that they stand in."""
