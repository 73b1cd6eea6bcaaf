"""Run code in a confined process: the fork server, the supervisor, and their messages."""
