"""Training: recipes, the loop, devices, validation and TensorBoard."""
