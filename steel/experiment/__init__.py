"""Experiments: one description of a scene, its parameters and its metrics, and the ways to run it."""
