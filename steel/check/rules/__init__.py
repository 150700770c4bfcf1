"""The rules that turn an analysis into findings, each with advice that has been tried."""
