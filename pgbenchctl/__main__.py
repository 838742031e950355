import sys

from pgbenchctl.cli import main

sys.exit(main())
