"""Finding contacts inside a step, and taking those of Newton's collision pipeline."""
