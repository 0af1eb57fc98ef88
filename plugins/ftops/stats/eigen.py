"""The directions of greatest variance, from a covariance matrix or, for wide data, by passes."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass

from ftops.libs import Array, np

log = logging.getLogger(__name__)

EXTRA_DIRECTIONS = 10
MOST_PASSES = 100
BASIS_NUMBERS = 40_000_000  # in each of two matrices
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Covariance:
    """Centred sums of products. The caller subtracts any large offset first."""

    count: int
    mean: Array
    scatter: Array

    @classmethod
    def of(cls, values: Array) -> Covariance:
        mean = values.sum(axis=1) / max(values.shape[1], 1)
        centred = values - mean[:, None]
        return cls(values.shape[1], mean, centred @ centred.T)

    def __add__(self, other: Covariance) -> Covariance:
        count = self.count + other.count
        gap, weight = other.mean - self.mean, other.count / max(count, 1)
        scatter = self.scatter + other.scatter + np.outer(gap, gap * (self.count * weight))
        return Covariance(count, self.mean + gap * weight, scatter)


def top_eigenpairs(symmetric: Array, k: int) -> tuple[Array, Array]:
    """The k greatest eigenvalues, and their eigenvectors as rows."""
    values, vectors = np.linalg.eigh(symmetric)
    return values[::-1][:k], vectors.T[::-1][:k]


def block_krylov(
    multiply: Callable[[Array], Array], width: int, k: int, seed: int
) -> tuple[Array, Array]:
    """`top_eigenpairs` of a matrix known only by its product with a block of rows.

    Each pass adds the residuals of the best estimates to the basis, which spans the block Krylov
    space. It ends when every residual is small beside its eigenvalue.
    """
    size = min(k + EXTRA_DIRECTIONS, width)
    capacity = min(max(BASIS_NUMBERS // width, 3 * size), 20 * size, width)
    basis, images = np.empty((capacity, width)), np.empty((capacity, width))
    projected = np.zeros((capacity, capacity))
    block, used = np.random.default_rng(seed % 2**64).standard_normal((size, width)), 0
    for _ in range(MOST_PASSES):
        block = _orthonormal(block, basis[:used])[: capacity - used]
        new = slice(used, used := used + len(block))
        basis[new], images[new] = block, multiply(block)
        projected[new, :used] = images[new] @ basis[:used].T
        values, mix = top_eigenpairs(projected[:used, :used], size)  # reads the lower triangle
        vectors, vector_images = mix @ basis[:used], mix @ images[:used]
        block = vector_images - values[:, None] * vectors
        errors = np.linalg.norm(block[:k], axis=1)
        if (errors <= TOLERANCE * values[:k] + 1e-12 * values[0]).all() or used == width:
            break
        if used + size > capacity and capacity < width:
            basis[:size], images[:size], used = vectors, vector_images, size
            projected[:size, :size] = np.diag(values)
    else:
        log.warning("The last components have nearly equal variance, so they may be mixed.")
    return values[:k], vectors[:k]


def _orthonormal(block: Array, basis: Array) -> Array:
    """Unit rows at right angles to each other and to the basis, less any that add nothing."""
    block = block / np.maximum(np.linalg.norm(block, axis=1), 1e-300)[:, None]
    for _ in range(2):  # The second round removes the rounding error of the first.
        block = block - (block @ basis.T) @ basis
        lengths, axes = np.linalg.eigh(block @ block.T)
        useful = lengths > 1e-13
        block = (axes[:, useful] / np.sqrt(lengths[useful])).T @ block
    return np.asarray(block)
