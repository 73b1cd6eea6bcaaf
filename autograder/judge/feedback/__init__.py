"""What a student reads about a failure: the kind of bug, a message and a hint."""
