"""Calling models. Only this package imports litellm, and only once there is something to ask."""
