"""``python train/run.py ...`` is ``pgot train ...``."""

import sys

from pgot_pyg.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
