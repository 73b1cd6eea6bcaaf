"""The sandbox's layers and limits. docs/confinement.md explains them."""

# Strongest first. The judge asks for all, and drops those that fail on this machine.
LAYERS = ("namespaces", "user", "landlock", "seccomp")

MEMORY_BYTES = 4 << 30  # beyond what torch and Triton take by being imported
FILE_BYTES = 256 << 20
SCRATCH_BYTES = 1 << 30
FOLDER_DEPTH = 200  # in the scratch folder
PROCESSES = 32
THREADS = 256
OUTPUT_BYTES = {"cpu": 16 << 20, "cuda": 256 << 20}  # tl.device_print has a line for each thread
