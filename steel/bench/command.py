"""An alias of `steel.commands.bench`, for programs that import it by this name."""

from steel.commands.bench import add_arguments, main  # noqa: F401
