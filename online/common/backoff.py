"""Trying again less and less often."""


class Backoff:
    """The interval between attempts at something that keeps failing. Each attempt makes it longer, up to a limit."""

    def __init__(self, *, first_s: float, longest_s: float, growth: float) -> None:
        self.first_s = first_s
        self.interval_s = first_s
        self._longest_s = longest_s
        self._growth = growth

    def lengthen(self) -> None:
        self.interval_s = min(self._growth * self.interval_s, self._longest_s)

    def reset(self) -> None:
        self.interval_s = self.first_s
