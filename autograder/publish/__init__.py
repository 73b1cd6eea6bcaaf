"""What passes between a course and its students: the release, and the hand-in."""
