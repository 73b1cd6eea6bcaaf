"""A course on disk: its folders, settings and stubs, and setting a term up."""
