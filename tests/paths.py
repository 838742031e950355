"""These are the folders that tests read from."""

from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
DATA = CHECKOUT / "tests/data"
EXAMPLES = CHECKOUT / "examples"
# These published results and configs are not ours to ship. Tests skip when they are absent.
SAMPLES = CHECKOUT.parent / "shared/samples"
