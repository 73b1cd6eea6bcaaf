"""Small generated kernels, and what a real GPU answered for each."""
