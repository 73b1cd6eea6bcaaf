"""One submission's grade: the stored record, its points, and how it is shown."""
