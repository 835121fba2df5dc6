"""Reproducible evaluation of audio-visual models on time."""

__version__ = "0.1.0"
