"""What the robot does: theory over sampled poses, and trial simulations."""
