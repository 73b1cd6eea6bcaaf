"""What `grade-class` keeps between runs."""
