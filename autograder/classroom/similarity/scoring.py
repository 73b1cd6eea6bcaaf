"""How alike each two submissions are, and where. Pure.

A trait weighs more the fewer submissions have it. Each view of each function then earns the weight
that the other submission shares, times the square of the share that this is of its whole weight. So
one function that agrees throughout counts for more than many that agree here and there.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograder.classroom.similarity.profile import Profile
from autograder.classroom.similarity.traits import Function, View

IDENTICAL = 100
_UNSEEN = 4  # submissions added to the class, or in a class of two all that is shared weighs 0
_UNSHARED = 0.4  # of the weight of a trait that nobody else has, as one that a copy left out
_MOST_MATCHES = 30
_RING = 0.8  # submissions that share this much of their computation count as one
_AGREES = 0.6  # the share of a function or a line, in some view, from which it is shown
_VIEW_WEIGHTS = np.array([1, 1.5, 0.1, 0.2])  # what is hardest to change counts most

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Match:
    """Two functions that agree, and the lines of each that the other shares."""

    functions: tuple[Function, Function]
    lines: tuple[frozenset[int], frozenset[int]] = (frozenset(), frozenset())


@dataclass(frozen=True)
class _Parts:
    """One submission's traits, once for each part (a view of a function) that has them."""

    parts: NDArray[np.int32]
    traits: NDArray[np.int32]  # as indices into the class's traits
    factors: NDArray[np.float32]  # the view's weight, split among the parts: a habit counts once


class Comparison:
    def __init__(self, profiles: Sequence[Profile]) -> None:
        self.profiles = profiles
        owned = [np.unique(profile.traits) for profile in profiles]
        every = np.concatenate([np.empty(0, np.int64), *owned])
        owners = np.repeat(np.arange(len(owned), dtype=np.int32), [len(each) for each in owned])
        self.traits, counts = np.unique(every, return_counts=True)
        self.owners = owners[np.argsort(every, kind="stable")]  # trait by trait
        self.starts = np.concatenate([[0], np.cumsum(counts)])
        self.parts = [self._parts(profile) for profile in profiles]
        self.weights = self._weights(np.ones(len(profiles)))
        self.weights = self._weights(1 / self._ring_sizes())

    def scores(self) -> NDArray[np.float32]:
        """From 0 to 99 for each two submissions, and IDENTICAL for the same text."""
        size = len(self.profiles)
        shares, totals = np.zeros((size, size), np.float32), np.zeros(size)
        for i, own in enumerate(self.parts):
            weights = self.weights[own.traits] * own.factors
            for part in np.split(np.arange(len(weights)), np.flatnonzero(np.diff(own.parts)) + 1):
                if len(part):
                    shared = self._shared(own.traits[part], weights[part])
                    shares[i] += _earned(shared, weights[part].sum())
            totals[i] = weights.sum()
        # With the usual total added, two submissions that have little in them cannot score high.
        shares /= (totals + np.median(totals[totals > 0] if totals.any() else [1]))[:, None]
        scores = (IDENTICAL - 1) * (shares * shares.T) ** 0.25
        digests = np.array([profile.digest for profile in self.profiles])
        for digest, count in Counter(digests.tolist()).items():
            if digest and count > 1:
                scores[np.ix_(digests == digest, digests == digest)] = IDENTICAL
        np.fill_diagonal(scores, 0)
        return scores

    def matches(self, first: int, second: int, with_lines: bool) -> list[Match]:
        """The strongest first. If no function agrees, the one that comes nearest."""
        a, b, own = self.profiles[first], self.profiles[second], self.parts[first]
        weights = self.weights[own.traits] * own.factors
        known = np.isin(own.traits, self.parts[second].traits)
        size = len(a.functions) * len(View)
        totals = np.bincount(own.parts, weights, size).reshape(-1, len(View)) + 1e-9
        shared = np.bincount(own.parts, weights * known, size).reshape(-1, len(View))
        order = np.argsort(-_earned(shared, totals).sum(axis=1), kind="stable")
        order = order[shared[order].any(axis=1)]
        agreeing = [i for i in order if (shared[i] / totals[i]).max() >= _AGREES] or order[:1]
        return [self._match(a, b, i, with_lines) for i in agreeing[:_MOST_MATCHES]]

    def _match(self, a: Profile, b: Profile, index: int, with_lines: bool) -> Match:
        left = a.parts // len(View) == index
        known = _among(b.traits, a.traits[left])
        weights = self._weight_of(b.traits[known])
        other = int(np.bincount(b.parts[known] // len(View), weights).argmax())
        functions = a.functions[index], b.functions[other]
        if not with_lines:
            return Match(functions)
        right = b.parts // len(View) == other
        lines = self._lines(a, left, b.traits[right]), self._lines(b, right, a.traits[left])
        return Match(functions, lines)

    def _lines(
        self, profile: Profile, within: NDArray[np.bool_], others: NDArray[np.int64]
    ) -> frozenset[int]:
        """A shared word alone does not mark a line."""
        within = within & (profile.parts % len(View) != View.WORDS)
        traits = profile.traits[within]
        places = profile.lines[within] * len(View) + profile.parts[within] % len(View)
        weights = self._weight_of(traits)
        shared = np.bincount(places, weights * _among(traits, others))
        marked = np.flatnonzero(shared > _AGREES * np.bincount(places, weights))
        return frozenset((marked // len(View)).tolist())

    def _weight_of(self, traits: NDArray[np.int64]) -> Floats:
        return self.weights[np.searchsorted(self.traits, traits)]

    def _parts(self, profile: Profile) -> _Parts:
        count = len(self.traits) or 1
        both = profile.parts.astype(np.int64) * count + np.searchsorted(self.traits, profile.traits)
        parts, traits = np.divmod(np.unique(both), count)
        _, which, counts = np.unique(traits, return_inverse=True, return_counts=True)
        factors = _VIEW_WEIGHTS[parts % len(View)] / counts[which]
        return _Parts(parts.astype(np.int32), traits.astype(np.int32), factors.astype(np.float32))

    def _weights(self, votes: Floats) -> Floats:
        having = np.add.reduceat(votes[self.owners], self.starts[:-1])
        weights = np.log((votes.sum() + _UNSEEN) / np.maximum(having, 2)) ** 2
        return np.where(np.diff(self.starts) == 1, _UNSHARED * weights, weights)

    def _ring_sizes(self) -> Floats:
        """For each submission, how many compute the same: five copies must not look common."""
        size = len(self.profiles)
        near = np.eye(size, dtype=bool)
        for i, own in enumerate(self.parts):
            traits = np.unique(own.traits[own.parts % len(View) == View.COMPUTATION])
            weights = self.weights[traits]
            near[i] |= self._shared(traits, weights) > _RING * weights.sum()
        return (near & near.T).sum(axis=1).astype(float)

    def _shared(self, traits: NDArray[np.int32], weights: Floats) -> NDArray[Any]:
        """The weight of these traits that each submission has."""
        starts, ends = self.starts[traits], self.starts[traits + 1]
        owners = [self.owners[s:e] for s, e in zip(starts.tolist(), ends.tolist(), strict=True)]
        having = np.concatenate([self.owners[:0], *owners])
        return np.bincount(having, np.repeat(weights, ends - starts), len(self.profiles))


def _among(traits: NDArray[np.int64], others: NDArray[np.int64]) -> NDArray[np.bool_]:
    """As `np.isin`, which takes many times as long."""
    ordered = np.sort(others)
    return ordered.take(np.searchsorted(ordered, traits), mode="clip") == traits


def _earned(shared: NDArray[Any], total: NDArray[Any] | float) -> Floats:
    return shared * (shared / total) ** 2
