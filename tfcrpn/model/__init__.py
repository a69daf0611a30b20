"""The network, its losses, and the decoding of its outputs. Only `keras.ops` is used."""
