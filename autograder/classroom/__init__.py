"""A whole class: from a downloaded export to stored results and final grades."""
