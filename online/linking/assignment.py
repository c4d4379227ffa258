"""Which points are near which, and the cheapest way to pair them. Time grows with the pairs that are near."""

import numpy as np

from ...core.jit import kernel


@kernel
def neighbours(seekers: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For records with `x`, `y` and `reach`, the targets whose reach meets each seeker's.

    Returns `first` and `found`: seeker `i` has the targets `found[first[i] : first[i + 1]]`.
    """
    target_x, widest = np.empty(len(targets)), 0.0
    for index in range(len(targets)):
        target_x[index], widest = targets[index]["x"], max(widest, targets[index]["reach"])
    order = np.argsort(target_x)
    sorted_x = target_x[order]
    first, found, count = np.zeros(len(seekers) + 1, np.int64), np.empty(4 * len(seekers) + 1, np.int64), 0
    for index in range(len(seekers)):
        x, y, reach = seekers[index]["x"], seekers[index]["y"], seekers[index]["reach"]
        place = np.searchsorted(sorted_x, x - reach - widest)
        while place < len(order) and sorted_x[place] <= x + reach + widest:
            target = targets[order[place]]
            if (target["x"] - x) ** 2 + (target["y"] - y) ** 2 <= (reach + target["reach"]) ** 2:
                if count == len(found):
                    found = np.concatenate((found, found))
                found[count] = order[place]
                count += 1
            place += 1
        first[index + 1] = count
    return first, found[:count]


@kernel
def assign(first: np.ndarray, found: np.ndarray, costs: np.ndarray, targets: int, miss_cost: float) -> np.ndarray:
    """Each seeker's target, or -1, at the least total cost. `costs` has an entry for each of `found`.

    This is the Hungarian method by shortest augmenting paths. Going without is a private target of `miss_cost`.
    """
    seekers = len(first) - 1
    columns = targets + seekers
    choice, owner = np.full(seekers, -1), np.full(columns, -1)
    bid, price = np.zeros(seekers), np.zeros(columns)
    distance, came_from = np.full(columns, np.inf), np.zeros(columns, np.int64)
    settled, reached = np.zeros(columns, np.bool_), np.zeros(columns, np.int64)
    for start in range(seekers):
        row, length, count, column = start, 0.0, 0, -1
        while row >= 0:
            for pair in range(first[row], first[row + 1] + 1):
                is_miss = pair == first[row + 1]
                column = targets + row if is_miss else found[pair]
                through = length + (miss_cost if is_miss else costs[pair]) - bid[row] - price[column]
                if not settled[column] and through < distance[column]:
                    if distance[column] == np.inf:
                        reached[count] = column
                        count += 1
                    distance[column], came_from[column] = through, row
            length = np.inf
            for index in range(count):
                if not settled[reached[index]] and distance[reached[index]] < length:
                    column, length = reached[index], distance[reached[index]]
            settled[column], row = True, owner[column]
        bid[start] += length
        for index in range(count):
            other = reached[index]
            if settled[other] and owner[other] >= 0:
                bid[owner[other]] += length - distance[other]
                price[other] -= length - distance[other]
            distance[other], settled[other] = np.inf, False
        while column >= 0:
            row = came_from[column]
            owner[column], choice[row], column = row, column, choice[row]
    for row in range(seekers):
        if choice[row] >= targets:
            choice[row] = -1
    return choice
