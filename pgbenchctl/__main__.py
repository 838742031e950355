"""This makes `python -m pgbenchctl` run the command."""

import sys

from pgbenchctl.cli import main

sys.exit(main())
