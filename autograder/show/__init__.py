"""A page that draws what each program of a launch touches."""
