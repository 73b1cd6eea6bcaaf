"""Are the tests strong, and fair? Grade kernels whose right verdict is known."""
