"""An alias of `steel.commands.check`, for programs that import it by this name."""

from steel.commands.check import add_arguments, main  # noqa: F401
