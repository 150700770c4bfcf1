"""Pages that run the solver with no Python behind them: the book's build, and single files."""
