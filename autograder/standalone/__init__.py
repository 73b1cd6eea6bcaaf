"""The emulator for anyone's code, with no course: scripts, notebooks and test suites."""
