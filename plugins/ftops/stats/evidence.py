"""What the values of a column say about a label, from counts of rows."""

from __future__ import annotations

from ftops.libs import Array, np


def weight_of_evidence(
    positives: Array, negatives: Array, all_positives: Array | float, all_negatives: Array | float
) -> Array:
    """0 for a value that no row has."""
    ratio = ((positives + 0.5) / all_positives) / ((negatives + 0.5) / all_negatives)
    return np.asarray(np.where(positives + negatives > 0, np.log(ratio), 0.0))


def information_value(positives: Array, negatives: Array) -> float:
    all_positives, all_negatives = positives.sum(), negatives.sum()
    weights = weight_of_evidence(positives, negatives, all_positives, all_negatives)
    return _total((positives / all_positives - negatives / all_negatives) * weights)


def mutual_information(joint: Array, of_value: Array, of_class: Array) -> float:
    """In nats. For each pair of a value and a class: its rows, the value's and the class's."""
    rows = float(joint.sum())
    return max(
        _total(joint * np.log(joint * rows / (of_value * of_class.astype(float)))) / rows, 0.0
    )


def _total(terms: Array) -> float:
    """In an order that the values' names cannot change, so that equal columns tie exactly."""
    return float(np.sort(terms).sum())
