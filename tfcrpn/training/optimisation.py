"""Building the network that a run trains, with its starting weights and its optimiser."""

import keras

from tfcrpn.model.network import TextNetwork
from tfcrpn.model.storage import Weights
from tfcrpn.ops.runtime import ON_TENSORFLOW, dtype_policy
from tfcrpn.training.recipe import Recipe, Schedule


def build_network(recipe: Recipe, *, mixed_precision: bool = False) -> TextNetwork:
    """Compiled and with its optimiser built, but with random weights."""
    # TensorFlow lacks bfloat16 kernels on older GPUs.
    mixed = "mixed_float16" if ON_TENSORFLOW else "mixed_bfloat16"
    with dtype_policy(mixed if mixed_precision else "float32"):
        network = TextNetwork(recipe.architecture, recipe.objective)
    optimizer = _optimizer(recipe.schedule)
    if mixed_precision:  # bfloat16 needs no scale, but this also skips steps that are not finite
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer, name="loss_scale")
    # XLA would shut out the native ops.
    network.compile(optimizer, jit_compile=not ON_TENSORFLOW, auto_scale_loss=False)
    optimizer.build(network.trainable_variables)
    return network


def _optimizer(schedule: Schedule) -> keras.Optimizer:
    shared = {
        "learning_rate": schedule.learning_rate,
        "global_clipnorm": schedule.clip_norm,
        "use_ema": schedule.averaging > 0,
        "ema_momentum": schedule.averaging,
        "name": "optimizer",
    }
    if schedule.optimizer == "sgd":
        # Keras decays outside the momentum, which in Caffe multiplies the decay by 1 / (1 - 0.9).
        decay = 10 * schedule.weight_decay
        optimizer = keras.optimizers.SGD(momentum=0.9, weight_decay=decay or None, **shared)
    else:
        decay = schedule.weight_decay
        optimizer = keras.optimizers.Adam(beta_2=0.99, weight_decay=decay or None, **shared)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return optimizer


def averaged_weights(network: TextNetwork) -> Weights:
    """The weights to validate and ship: the moving average, where the schedule keeps one."""
    optimizer: keras.Optimizer = getattr(network.optimizer, "inner_optimizer", network.optimizer)
    averages = {}
    if optimizer.use_ema and optimizer.iterations.numpy():
        paths = (variable.path for variable in network.trainable_variables)
        averages = dict(zip(paths, optimizer._model_variables_moving_average, strict=True))
    variables = network.named_variables().items()
    return {name: averages.get(variable.path, variable).numpy() for name, variable in variables}
