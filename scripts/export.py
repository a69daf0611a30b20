"""The same as `tfcrpn export`."""

import sys

from tfcrpn.cli import main

if __name__ == "__main__":
    sys.exit(main(["export", *sys.argv[1:]]))
