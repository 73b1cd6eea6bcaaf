"""Running a command on another machine's GPU. docs/architecture.md shows the parts."""
