"""`steel check`: what will go wrong when a robot is simulated, at which joint, and what cures it.

`pipeline.py` runs the stages in order: `reading`, `analysis`, `rules` and `report`. The analysis runs its trials in one
of the `simulators`.
"""
