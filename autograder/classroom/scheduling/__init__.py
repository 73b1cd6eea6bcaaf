"""Decide which tasks have to run, and run them on this machine or on Slurm."""
