"""`python -m steel`."""

import sys

from steel.cli import main

sys.exit(main())
