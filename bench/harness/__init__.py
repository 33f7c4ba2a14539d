"""The benchmark harness; bench/run starts it."""
