"""From what a student handed in to clean source files, without running any of it."""
