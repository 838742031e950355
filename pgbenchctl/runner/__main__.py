"""Usage: python runner.zip PLAN_DIRECTORY"""

import sys
from pathlib import Path

from pgbenchctl.runner.supervisor import main

main(Path(sys.argv[1]))
