"""The `tfcrpn` command. Each subcommand is a module with `configure(parser)` and `run(args)`.

Subcommands import what they need inside `run`, so that help and usage errors are instant.
"""

import argparse
import importlib
import logging
import os
import sys
from collections.abc import Sequence

from tfcrpn.errors import InputError, UsageError, needing_full_install

COMMANDS = ("detect", "train", "evaluate", "export", "serve", "synth", "check-data", "info")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("tfcrpn", description="Detects text at any angle.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"tfcrpn.cli.{name.replace('-', '_')}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run, usage_error=command.error)
    args = parser.parse_args(argv)

    logging.basicConfig(format="%(message)s")
    logging.getLogger("tfcrpn").setLevel(logging.INFO)
    try:
        with needing_full_install():
            return args.run(args) or 0
    except UsageError as error:
        return args.usage_error(str(error))
    except BrokenPipeError:  # as with `| head`; Python would flush again on exit, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, ModuleNotFoundError, OSError) as error:
        print(f"tfcrpn: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
