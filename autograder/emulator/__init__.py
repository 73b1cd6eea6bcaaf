"""A GPU on any machine, made of Triton's compiler and its interpreter.

It runs code that was written for a GPU, and checks every memory access. It knows nothing of
courses or grades: a client passes its own rules in as a `Policy`, and watches through an
`Observer`. Start with `launch.py`. Every use of Triton's private parts is in this package.
"""
