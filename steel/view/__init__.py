"""What a reader sees: the explorer, figures and tables."""
