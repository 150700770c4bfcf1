"""`Simulation`: a model and its state, which persist. Every run in Steel is made of its steps."""
