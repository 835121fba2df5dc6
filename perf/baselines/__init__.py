"""Other ways to do the same work. Each is a script for the Python in .venv-perf, and imports nothing of avtempo."""
