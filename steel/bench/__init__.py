"""`steel bench`: the solver timed beside its peers, and the tables that the book makes of the results."""

from .cost import cost_table

__all__ = ["cost_table"]
