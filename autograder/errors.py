"""The two ways a command stops without a result. A student's mistake is neither: it is a grade."""


class UsageError(Exception):
    """Bad usage or unreadable input: exit status 2."""


class GraderError(Exception):
    """The grader or the machine failed: exit status 3."""
