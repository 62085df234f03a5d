"""Genotypic similarity, 2M / (n1 + n2), where M is the size of two trees' largest common forest.

A feature is the k-th occurrence of a class of subtrees within one tree. M is the number of features that
two trees share, so listing the holders of each feature gives every sum without a loop over pairs.
"""

from typing import NamedTuple

import numpy as np

from evoscope_engine.kernels.compiler import Floats, Ints, SmallInts, inlined, inner, kernel, pick


class Holders(NamedTuple):
    """Feature f is held by members[starts[f]:starts[f + 1]]: positions in the list of trees, in order."""

    starts: SmallInts
    members: SmallInts


@inner
def _fill(array: SmallInts, value: int) -> None:
    for index in range(array.size):
        array[index] = value


@kernel
def shortest_first(starts: Ints, first: int, end: int) -> tuple[Ints, Ints]:
    """Return trees `first` to end - 1 by increasing length, equals in their order, and their lengths."""
    longest = 0
    for tree in range(first, end):
        longest = max(longest, starts[tree + 1] - starts[tree])
    places = np.empty(longest + 2, np.int32)
    _fill(places, 0)
    for tree in range(first, end):
        places[starts[tree + 1] - starts[tree] + 1] += 1
    for length in range(longest):
        places[length + 1] += places[length]
    trees, lengths = np.empty(end - first, np.int64), np.empty(end - first, np.int64)
    for tree in range(first, end):
        length = starts[tree + 1] - starts[tree]
        trees[places[length]], lengths[places[length]] = tree, length
        places[length] += 1
    return trees, lengths


@kernel
def list_holders(vertices: SmallInts, vertex_count: int, starts: Ints, trees: Ints) -> Holders:
    nodes = 0
    for member in range(trees.size):
        nodes += starts[trees[member] + 1] - starts[trees[member]]
    # A class's first occurrence is the feature of the same number; `successor` chains the later ones.
    most = vertex_count + nodes
    successor, ends = np.empty(most, np.int32), np.empty(most + 2, np.int32)
    last_holder, last_feature = np.empty(vertex_count, np.int32), np.empty(vertex_count, np.int32)
    features, owners = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    _fill(successor[:vertex_count], -1)
    _fill(ends[: vertex_count + 2], 0)
    _fill(last_holder, -1)
    _fill(last_feature, 0)
    feature_count, at = vertex_count, np.uint64(0)
    for member in range(trees.size):
        for node in range(starts[trees[member]], starts[trees[member] + 1]):
            vertex = np.uint32(vertices[np.uint64(node)])
            previous = np.uint32(last_feature[vertex])
            feature = pick(last_holder[vertex] == member, successor[previous], vertex)
            if feature < 0:
                feature = successor[previous] = feature_count
                successor[feature], ends[feature + 2] = -1, 0
                feature_count += 1
            last_holder[vertex], last_feature[vertex] = member, feature
            features[at], owners[at] = feature, member
            ends[np.uint64(feature + 2)] += 1
            at += np.uint64(1)
    total = 0
    for index in range(2, feature_count + 2):
        total = ends[np.uint64(index)] = total + ends[np.uint64(index)]
    members = np.empty(nodes, np.int32)
    for node in range(nodes):
        bucket = np.uint32(features[node] + 1)
        place = ends[bucket]
        members[np.uint32(place)], ends[bucket] = owners[node], place + 1
    return Holders(ends[: feature_count + 1], members)


@inlined
def _list_runs(
    holders: Holders, first: int, end: int, lengths: Ints, run_length: Ints, run_count: Floats
) -> int:
    """Count one feature's holders by their length, and return the number of lengths."""
    runs = previous = count = 0
    for index in range(first, end):
        length = lengths[np.uint32(holders.members[np.uint32(index)])]
        runs += length != previous
        count = count * (length == previous) + 1
        run_length[np.uint64(runs - 1)], run_count[np.uint64(runs - 1)], previous = length, count, length
    return runs


@kernel
def sum_over_pairs(holders: Holders, lengths: Ints) -> float:
    """Return the sum of all pairs' similarities. The trees must be listed by increasing length."""
    longest = lengths[lengths.size - 1]
    share = np.empty(2 * longest + 1, np.float64)
    for both in range(1, share.size):
        share[both] = 2 / both
    run_length, run_count = np.empty(longest + 1, np.int64), np.empty(longest + 1, np.float64)
    total = 0.0
    # Most features have one holder, and which do is hard to guess.
    shared, count = np.empty(holders.starts.size, np.int32), 0
    for feature in range(holders.starts.size - 1):
        shared[np.uint64(count)] = feature
        count += holders.starts[feature + 1] - holders.starts[feature] > 1
    for index in range(count):
        first, end = holders.starts[np.uint32(shared[index])], holders.starts[np.uint32(shared[index] + 1)]
        for run in range(_list_runs(holders, first, end, lengths, run_length, run_count)):
            length = run_length[run]
            partners = (run_count[run] - 1) / 2 * share[np.uint64(2 * length)]
            for shorter in range(run):
                partners += run_count[shorter] * share[np.uint64(length + run_length[shorter])]
            total += run_count[run] * partners
    return total


@kernel
def count_shared(holders: Holders, shared: Floats) -> None:
    """Add M to the entries of a square matrix that lie below its diagonal."""
    for feature in range(holders.starts.size - 1):
        first = holders.starts[feature]
        for later in range(first + 1, holders.starts[feature + 1]):
            row = shared[holders.members[later]]
            for earlier in range(first, later):
                row[np.uint32(holders.members[np.uint32(earlier)])] += 1


@kernel
def sum_for_each(holders: Holders, lengths: Ints, sums: Floats) -> None:
    """Add each tree's similarities to all the others. The trees must be listed by increasing length."""
    longest = lengths[lengths.size - 1]
    run_length, run_count = np.empty(longest + 1, np.int64), np.empty(longest + 1, np.float64)
    for feature in range(holders.starts.size - 1):
        first, end = holders.starts[feature], holders.starts[feature + 1]
        runs = _list_runs(holders, first, end, lengths, run_length, run_count) if end - first > 1 else 0
        for run in range(runs):
            partners = 0.0
            for other in range(runs):
                partners += 2 * (run_count[other] - (other == run)) / (run_length[run] + run_length[other])
            for _ in range(int(run_count[run])):
                sums[holders.members[first]] += partners
                first += 1
