"""A check's outcome as data, as text, as HTML and as an experiment."""
