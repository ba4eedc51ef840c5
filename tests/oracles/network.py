"""A network's penalised loss, written out."""

import numpy as np
from scipy.special import expit


def half_loss(parameters, inputs, y, root_weight, hidden, decay):
    units, outputs = parameters[: -hidden - 1].reshape(hidden, -1), parameters[-hidden - 1 : -1]
    fitted = parameters[-1] + outputs @ expit(units[:, :-1] @ inputs + units[:, -1:])
    return (np.sum((root_weight * (y - fitted)) ** 2) + decay * np.sum(parameters[:-1] ** 2)) / 2
