"""`%autograder`: test, draw and pack the work in a running notebook."""
