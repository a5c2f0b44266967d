"""``python -m pgot_pyg`` is ``pgot``."""

import sys

from pgot_pyg.cli import main

if __name__ == "__main__":
    sys.exit(main())
