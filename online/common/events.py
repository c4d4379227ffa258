"""The events that every tracker reports in the same form."""

import msgspec

from ...core.appearance import LearntAppearance
from ...core.tracks import Event


def appearance_event(appearance: LearntAppearance) -> Event:
    """The event which says that the tracker has learnt the animals' appearance anew."""
    return Event("appearance", msgspec.structs.asdict(appearance))
