"""The autograder that Gradescope runs: its zip, and what happens inside the container."""
