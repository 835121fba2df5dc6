"""The config file: reading it, and naming its mistakes before anything is spent."""
