"""Controllers inside the step: formulas of the state are compiled to a tape, which the kernel interprets."""
