"""`python -m steel.bench` is `steel bench` for a checkout that is not installed."""

import argparse
import sys

from steel.commands.bench import add_arguments, main

parser = argparse.ArgumentParser(prog="python -m steel.bench")
add_arguments(parser)
sys.exit(main(parser.parse_args()))
