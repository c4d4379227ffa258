"""Which points are near which, and the cheapest way to pair them. Time grows with the pairs that are near.

A seeker is what looks for a partner, such as a track. A target is what it may be paired with, such as a detection.
"""

from typing import NamedTuple

import numpy as np

from ...core.jit import Records, kernel, lean_kernel

_USUAL_NEIGHBOURS = 16
"""Room is first made for this many neighbours of each seeker, which only a dense crowd exceeds."""
_ROOM_GROWTH = 4
_X, _Y, _REACH = range(3)


@kernel
def neighbours(seekers: Records, targets: Records) -> tuple[np.ndarray, np.ndarray]:
    """For records with `x`, `y` and `reach`, find the targets whose reach meets each seeker's.

    Returns `first` and `found`: seeker `i` has the targets `found[first[i] : first[i + 1]]`.
    """
    circles = np.empty((len(targets), 3))
    for index in range(len(targets)):
        circles[index, _X] = targets[index]["x"]
        circles[index, _Y] = targets[index]["y"]
        circles[index, _REACH] = targets[index]["reach"]
    order = np.argsort(circles[:, _X])
    circles = circles[order]
    first = np.zeros(len(seekers) + 1, np.int64)
    room = _USUAL_NEIGHBOURS * len(seekers) + len(targets)
    while True:
        found = np.empty(room + 1, np.int64)
        if _list_neighbours(seekers, circles, order, first, found):
            return first, found[: first[-1]]
        room *= _ROOM_GROWTH


@lean_kernel
def _list_neighbours(
    seekers: Records, circles: np.ndarray, order: np.ndarray, first: np.ndarray, found: np.ndarray
) -> bool:
    """Fill `first` and `found`, or return False if `found` is too short.

    `circles` has the targets' x, y and reach, sorted by x, and `order` says which target each of its rows is.
    """
    widest_reach = 0.0
    for row in range(len(circles)):
        widest_reach = max(widest_reach, circles[row, _REACH])
    count = 0
    for index in range(len(seekers)):
        if count + len(circles) >= len(found):
            return False
        x = seekers[index]["x"]
        y = seekers[index]["y"]
        reach = seekers[index]["reach"]
        row = _last_row_left_of(circles, x - reach - widest_reach)
        while row < len(circles) and circles[row, _X] <= x + reach + widest_reach:
            # Writing every row and counting only the near ones lets the compiler do without a branch.
            found[count] = order[row]
            if (circles[row, _X] - x) ** 2 + (circles[row, _Y] - y) ** 2 <= (reach + circles[row, _REACH]) ** 2:
                count += 1
            row += 1
        first[index + 1] = count
    return True


@lean_kernel
def _last_row_left_of(circles: np.ndarray, x: float) -> int:
    """Find by bisection the last row that lies left of `x`. Returns 0 if there is none."""
    row = 0
    span = len(circles)
    while span > 1:
        half = span // 2
        if circles[row + half, _X] < x:
            row += half
        span -= half
    return row


class _CostMatrix(NamedTuple):
    """A sparse matrix with a row for each seeker.

    Its columns are the targets, followed by a column for each seeker that stands for going without a target.
    """

    first: np.ndarray
    found: np.ndarray
    costs: np.ndarray
    target_count: int
    miss_cost: float


class _Columns(NamedTuple):
    """What is known of each column of the cost matrix. The last three fields belong to the search for one path."""

    owner: np.ndarray
    """The row that is paired with the column, or -1."""
    potential: np.ndarray
    distance: np.ndarray
    """The length of the shortest path to the column so far."""
    came_from: np.ndarray
    """The row before the column on that path."""
    is_settled: np.ndarray
    """Whether no shorter path can be found."""


@kernel
def assign(first: np.ndarray, found: np.ndarray, costs: np.ndarray, targets: int, miss_cost: float) -> np.ndarray:
    """Return each seeker's target, or -1, so that the total cost is least.

    `first` and `found` are from `neighbours`, and `costs` has an entry for each of `found`. `targets` is the number of
    targets, and a seeker that gets none costs `miss_cost`. This is the Hungarian method by shortest augmenting paths.
    """
    matrix = _CostMatrix(first, found, costs, targets, miss_cost)
    seekers = len(first) - 1
    choice = np.full(seekers, -1)
    row_potentials = np.zeros(seekers)
    column_count = targets + seekers
    columns = _Columns(
        owner=np.full(column_count, -1),
        potential=np.zeros(column_count),
        distance=np.full(column_count, np.inf),
        came_from=np.zeros(column_count, np.int64),
        is_settled=np.zeros(column_count, np.bool_),
    )
    reached = np.zeros(column_count, np.int64)
    for row in range(seekers):
        free_column, length, reached_count = _shortest_path(matrix, row, row_potentials, columns, reached)
        row_potentials[row] += length
        _update_potentials(row_potentials, columns, reached, reached_count, length)
        _pair_along_path(columns, free_column, choice)
    for row in range(seekers):
        if choice[row] >= targets:
            choice[row] = -1
    return choice


@lean_kernel
def _shortest_path(
    matrix: _CostMatrix, row: int, row_potentials: np.ndarray, columns: _Columns, reached: np.ndarray
) -> tuple[int, float, int]:
    """Search by Dijkstra's method from an unpaired row to the nearest column that has no owner.

    Returns that column, the length of the path, and the number of columns that the search has listed in `reached`.
    """
    length = 0.0
    reached_count = 0
    nearest = -1
    while row >= 0:
        miss_column = matrix.target_count + row
        end = matrix.first[row + 1]
        for entry in range(matrix.first[row], end + 1):
            column = matrix.found[entry] if entry < end else miss_column
            cost = matrix.costs[entry] if entry < end else matrix.miss_cost
            distance = length + cost - row_potentials[row] - columns.potential[column]
            if not columns.is_settled[column] and distance < columns.distance[column]:
                if columns.distance[column] == np.inf:
                    reached[reached_count] = column
                    reached_count += 1
                columns.distance[column] = distance
                columns.came_from[column] = row
        nearest, length = _nearest_unsettled(columns, reached, reached_count, miss_column)
        columns.is_settled[nearest] = True
        row = columns.owner[nearest]
    return nearest, length, reached_count


@lean_kernel
def _nearest_unsettled(columns: _Columns, reached: np.ndarray, reached_count: int, default: int) -> tuple[int, float]:
    """Return the nearest of the reached columns that are not yet settled, and its distance."""
    nearest = default
    least_distance = np.inf
    for position in range(reached_count):
        column = reached[position]
        if not columns.is_settled[column] and columns.distance[column] < least_distance:
            nearest = column
            least_distance = float(columns.distance[column])
    return nearest, least_distance


@lean_kernel
def _update_potentials(
    row_potentials: np.ndarray, columns: _Columns, reached: np.ndarray, reached_count: int, length: float
) -> None:
    """Shift the potentials so that no reduced cost is negative after a path of this length, and clear the search."""
    for position in range(reached_count):
        column = reached[position]
        if columns.is_settled[column] and columns.owner[column] >= 0:
            row_potentials[columns.owner[column]] += length - columns.distance[column]
            columns.potential[column] -= length - columns.distance[column]
        columns.distance[column] = np.inf
        columns.is_settled[column] = False


@lean_kernel
def _pair_along_path(columns: _Columns, column: int, choice: np.ndarray) -> None:
    """Go back along the path from its last column, and give each row on it the column that follows that row."""
    while column >= 0:
        row = columns.came_from[column]
        given_up = int(choice[row])
        columns.owner[column] = row
        choice[row] = column
        column = given_up
