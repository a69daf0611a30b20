"""The same as `tfcrpn evaluate`."""

import sys

from tfcrpn.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
