"""A notebook as a hand-in: its cells, the Python in them, and which of it a task needs."""
