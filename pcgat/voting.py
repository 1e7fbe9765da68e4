"""Classifies an object whose pose is not known, by trying each way that it could stand.

A classifier with `any_pose` gives the log odds of "this class, upright" against "anything else". So the odds
of a class are their sum over the poses, each weighted by how often objects are stored that way.
"""

from typing import Any, NamedTuple

import numpy as np

from pcgat.pipeline import Pipeline
from pcgat.poses import box_axes, posed, squareness

# Beside an axis that is usually up: the weight of any direction, and what one gains by being near that axis.
ANY_WAY, TILTED, TILT = 0.05, 0.5, np.radians(25)
# A usual axis loses weight if the faces lie along it less than this sharply, beside the box axes.
SQUARE = 0.8
# At these log odds for a usual axis, the other poses are not tried.
SURE = 3.0


class Vote(NamedTuple):
    """The outcome over all poses.

    Attributes:
        logits: `(classes,)`.
        odds: The log odds of any class, in the pose where they are highest.
        up: The likeliest direction to be up.
    """

    logits: Any
    odds: Any
    up: Any


def vote_over_poses(pipeline: Pipeline, rows: Any) -> Vote:
    """Takes a cloud's sampled rows, as `Pipeline.sample` gives them."""
    xp, model = pipeline.xp, pipeline.model
    axes = [model.up_axis] if pipeline.knows_up else ["y", "z"]
    usual = xp.cast(np.eye(3)[["xyz".index(axis) for axis in axes]], "float64")
    box = box_axes(rows[:, :3], xp)
    fits = xp.stack([squareness(rows[:, :3], usual[number], xp) for number in range(len(axes))])
    fits = xp.minimum(fits / (SQUARE * squareness(rows[:, :3], box[2], xp)), 1)
    first, first_priors = (
        _logits(pipeline, rows, [usual[number] for number in range(len(axes))]),
        2 * xp.log(fits),
    )

    def with_box_axes() -> Vote:
        ups = xp.concatenate([box, -box], 0)
        nearness = xp.exp((xp.max(ups @ xp.transpose(usual), 1) - 1) * 2 / TILT**2)
        logits = xp.concatenate([first, _logits(pipeline, rows, [ups[number] for number in range(6)])], 0)
        priors = xp.concatenate([first_priors, xp.log(ANY_WAY + TILTED * nearness)], 0)
        return _outcome(logits, priors, xp.concatenate([usual, ups], 0), xp)

    is_sure = xp.max(xp.logsumexp(first, 1) + first_priors) > SURE
    return xp.cond(is_sure, lambda: _outcome(first, first_priors, usual, xp), with_box_axes)


def _logits(pipeline: Pipeline, rows: Any, ups: list[Any]) -> Any:
    xp, model = pipeline.xp, pipeline.model
    clouds = [posed(rows, up, model.up_axis, model.attributes, xp)[: model.num_points] for up in ups]
    return pipeline.logits(xp.stack(clouds))


def _outcome(logits: Any, log_priors: Any, ups: Any, xp: Any) -> Vote:
    odds = xp.logsumexp(logits, 1)
    likeliest = xp.take(ups, xp.argmax(odds + log_priors))
    return Vote(xp.logsumexp(logits + log_priors[:, None], 0), xp.max(odds), likeliest)
