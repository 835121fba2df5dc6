"""Each row is a function that takes a Bench and yields its figures."""
