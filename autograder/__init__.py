"""The autograder of a Triton course. docs/reference.md lists its few public names."""

__version__ = "0.2.0"
