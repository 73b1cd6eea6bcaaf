"""Experiments on a kernel that has failed, to find out why. They never decide a verdict."""
