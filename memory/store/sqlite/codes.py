"""Vectors cut to one bit for each number, from which their dot products can be estimated. Pure functions.

A vector is taken to be its block's mean, plus its own scale times its signs, as in RaBitQ (Gao and Long, 2024).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...method import Ints, Vectors

Bits = NDArray[np.uint64]

_QUERY_BITS = 3


class Block(NamedTuple):
    ids: Ints
    """In order."""
    mean: Vectors
    scales: Vectors
    signs: Bits
    """A row for each 64 dimensions, and a column for each vector."""


def encode(ids: Ints, vectors: Vectors) -> Block:
    mean = vectors.mean(axis=0)
    rest = vectors - mean
    # With this scale, the estimate for the vector itself is exact.
    scales = np.vecdot(rest, rest) / np.maximum(np.abs(rest).sum(axis=1), 1e-12)
    return Block(ids, mean, scales, np.ascontiguousarray(_packed(rest > 0).T))


def shortlist(blocks: Sequence[Block], query: Vectors, count: int, within: Ints | None = None) -> Ints:
    """The `count` ids whose estimates are largest, in no order. `within` is in order."""
    estimator = _Estimator(query)
    if within is not None:
        blocks = [_only(block, within) for block in blocks]
    ids = np.concatenate([block.ids for block in blocks])
    if len(ids) <= count:
        return ids
    return ids[np.argpartition(np.concatenate([estimator.of(block) for block in blocks]), -count)[-count:]]


class _Estimator:
    """The query's numbers are rounded to a few bits, so that a product with signs is a count of bits."""

    def __init__(self, query: Vectors) -> None:
        self._query = query
        self._step = np.abs(query).max() / np.float32(2**_QUERY_BITS - 1) or np.float32(1)
        levels = np.rint(np.abs(query) / self._step).astype(np.int64)
        self._total = np.float32(levels.sum())
        self._signs = _packed(query[None] > 0).T
        self._planes = _packed(np.array([levels >> bit & 1 for bit in range(_QUERY_BITS)]) > 0)[:, :, None]
        self._worth = 2 ** np.arange(1, _QUERY_BITS + 1, dtype=np.float32)

    def of(self, block: Block) -> Vectors:
        differing = np.bitwise_count((block.signs ^ self._signs) & self._planes).sum(axis=1, dtype=np.uint16)
        with_signs = self._total - np.einsum("p,pv->v", self._worth, differing)
        return block.mean @ self._query + self._step * block.scales * with_signs


def _only(block: Block, within: Ints) -> Block:
    first, last = np.searchsorted(within, (block.ids[0], block.ids[-1] + 1))
    places = np.flatnonzero(np.isin(block.ids, within[first:last]))
    return Block(block.ids[places], block.mean, block.scales[places], block.signs[:, places])


def _packed(flags: NDArray[np.bool_]) -> Bits:
    return np.packbits(np.pad(flags, ((0, 0), (0, -flags.shape[1] % 64))), axis=1).view(np.uint64)
