"""The benchmarks: each figure beside its baseline, in one run."""
