"""The same as `tfcrpn train`."""

import sys

from tfcrpn.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
