"""`python -m steel.bench` is `python -m steel bench`."""

import sys

from steel.cli import main

sys.exit(main(["bench", *sys.argv[1:]]))
