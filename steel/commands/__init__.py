"""The subcommands. Each has `add_arguments(parser)` and `main(args)`, and imports nothing heavy until `main`."""
