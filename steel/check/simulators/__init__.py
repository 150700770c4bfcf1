"""The two simulators that can be asked for a verdict. Both take a `Run` and give a `Motion`."""
