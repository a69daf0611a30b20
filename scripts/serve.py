"""The same as `tfcrpn serve`."""

import sys

from tfcrpn.cli import main

if __name__ == "__main__":
    sys.exit(main(["serve", *sys.argv[1:]]))
