"""The parts of `write_robot`: edits to XML as text, what they are in each format, and snippets for the rest."""
