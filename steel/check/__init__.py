"""`steel check`: what will go wrong when a robot is simulated, at which joint, and what cures it."""
