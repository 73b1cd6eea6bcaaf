"""The autograder of a Triton course. docs/reference.md lists its few public names."""

__version__ = "0.3.0"


def load_ipython_extension(shell: object) -> None:
    """For `%load_ext autograder`."""
    from autograder.magic import command
    from autograder.standalone import notebook

    command.register(shell)
    notebook.load(shell)
