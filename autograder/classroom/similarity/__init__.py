"""Which submissions are alike, beyond what the whole class has in common."""
