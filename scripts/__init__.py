"""Programs that the Makefile runs. None is part of the package."""
