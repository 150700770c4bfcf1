"""A fit's result: as data, as text, as a page, as an explorer and as a robot file."""
