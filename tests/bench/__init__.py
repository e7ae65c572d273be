"""The benchmark and the demo, both on the lab. docs/benchmarks.md describes the method."""
