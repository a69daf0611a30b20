"""The same as `tfcrpn synth`."""

import sys

from tfcrpn.cli import main

if __name__ == "__main__":
    sys.exit(main(["synth", *sys.argv[1:]]))
