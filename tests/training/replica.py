"""Run by test_devices.py: `replica.py CPUS RESULT ARGS...` trains, and saves its own weights."""

import sys

import numpy as np

from tfcrpn.cli import main

if __name__ == "__main__":
    import tensorflow as tf

    from tfcrpn.training import loop, selection

    cpus, result, *args = sys.argv[1:]
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(
        cpu, [tf.config.LogicalDeviceConfiguration()] * int(cpus)
    )
    train = loop.train
    selection.make_validator = lambda *_: None  # it takes longer than these runs

    def train_and_save(*args, **options):
        network = train(*args, **options)
        copies = {
            name: getattr(variable.value, "values", [variable])
            for name, variable in network.named_variables().items()
        }
        np.savez(result, **{name: [copy.numpy() for copy in each] for name, each in copies.items()})

    loop.train = train_and_save
    sys.exit(main(args))
