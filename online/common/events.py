"""The events that every tracker reports in the same form."""

import msgspec

from ...core.appearance import LearntAppearance
from ...core.tracks import Event


def appearance_event(appearance: LearntAppearance) -> Event:
    """The event which says that the tracker has learnt the animals' appearance anew."""
    return Event("appearance", msgspec.structs.asdict(appearance))


class PendingEvents(list[Event]):
    """Events that wait to go out with the frame that is being tracked."""

    def take(self) -> tuple[Event, ...]:
        """Remove and return them all."""
        events = tuple(self)
        self.clear()
        return events
