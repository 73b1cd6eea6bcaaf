"""Read a Gradescope export, a Canvas download or a plain folder as a list of hand-ins."""
