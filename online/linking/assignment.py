"""Which points are near which, and the cheapest way to pair them. Time grows with the pairs that are near."""

import numpy as np

from ...core.jit import Records, kernel, lean_kernel


@kernel
def neighbours(seekers: Records, targets: Records) -> tuple[np.ndarray, np.ndarray]:
    """For records with `x`, `y` and `reach`, the targets whose reach meets each seeker's.

    Returns `first` and `found`: seeker `i` has the targets `found[first[i] : first[i + 1]]`.
    """
    places = np.empty((len(targets), 3))
    for index in range(len(targets)):
        places[index, 0], places[index, 1], places[index, 2] = (
            targets[index]["x"],
            targets[index]["y"],
            targets[index]["reach"],
        )
    order = np.argsort(places[:, 0])
    places, first, room = places[order], np.zeros(len(seekers) + 1, np.int64), 16 * len(seekers) + len(targets)
    while True:
        found = np.empty(room + 1, np.int64)
        if _gather(seekers, places, order, first, found):
            return first, found[: first[-1]]
        room *= 4


@lean_kernel
def _gather(seekers: Records, places: np.ndarray, order: np.ndarray, first: np.ndarray, found: np.ndarray) -> bool:
    """`places` has rows of x, y and reach, sorted by x. False if `found` is too short."""
    widest, count = 0.0, 0
    for place in range(len(places)):
        widest = max(widest, places[place, 2])
    for index in range(len(seekers)):
        if count + len(places) >= len(found):
            return False
        x, y, reach = seekers[index]["x"], seekers[index]["y"], seekers[index]["reach"]
        place, span = 0, len(places)
        while span > 1:  # Bisection, written so that it has no branch to mispredict.
            place += span // 2 * (places[place + span // 2, 0] < x - reach - widest)
            span -= span // 2
        while place < len(places) and places[place, 0] <= x + reach + widest:
            found[count] = order[place]
            count += (places[place, 0] - x) ** 2 + (places[place, 1] - y) ** 2 <= (reach + places[place, 2]) ** 2
            place += 1
        first[index + 1] = count
    return True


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
