"""Makes a classifier's probabilities and its "unknown" mean what they say, from its validation answers."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp

from pointcore.settings.fields import Settings, setting

# Keeps the temperature near 1 unless many answers say otherwise.
RESTRAINT = 2
# An object is unknown below odds of 3 to 1, unless that would take more than this share of the validation
# scans, many of which are far harder than a whole shape.
LEAST_ODDS, FALSE_UNKNOWNS = 3, 0.08


@dataclass(frozen=True, kw_only=True)
class Calibration(Settings):
    """What training learns from validation, for a classifier with `any_pose`."""

    temperature: float = setting(1.0, "`predict` divides the logits by this. Training sets it.", least=0.01)
    unknown_below: float | None = setting(
        None, 'The log odds of any class below which `predict` says "unknown". The same.', least=-math.inf
    )


def calibrated(labels: np.ndarray, logits: np.ndarray) -> dict[str, float]:
    """Returns a classifier's `temperature` and `unknown_below`. Each class weighs the same in the first."""
    count = len(labels)
    weights = 1 / np.bincount(labels)[labels]

    def loss(log_temperature: float) -> float:
        right = log_softmax(logits / np.exp(log_temperature), axis=1)[np.arange(count), labels]
        return RESTRAINT * log_temperature**2 - count * np.average(right, weights=weights)

    odds = np.quantile(logsumexp(logits, axis=1), FALSE_UNKNOWNS, method="lower")
    return {
        "temperature": round(math.exp(minimize_scalar(loss, bounds=(-2, 2)).x), 3),
        "unknown_below": round(min(float(odds), math.log(LEAST_ODDS)), 3),
    }
