"""The benchmark and the demo, both on the lab. docs/development/benchmarks.md describes the method."""
