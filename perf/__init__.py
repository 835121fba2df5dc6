"""The speed benchmark that `make perf` runs. docs/performance.md gives its method and figures."""
