"""Speed advice with no GPU: profile each timed shape, estimate its time, and name the cause."""
