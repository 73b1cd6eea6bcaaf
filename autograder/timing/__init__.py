"""The one stopwatch and sampler for grades and benchmarks, and the GPU's lock."""
