"""What a student hands in: packing it, unpacking it, and finding each entry point in it."""
