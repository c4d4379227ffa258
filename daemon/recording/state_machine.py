"""The states that a live recording passes through, and the transitions between them.

           start           first frame             its end          all on disk           report made
    IDLE ────────▶ WAITING ──────────▶ RECORDING ─────────▶ CLOSING ─────────▶ REPORTING ─────────▶ FINISHED
     │                │                                      ▲   │                 ▲                   ▲
     │                └───────────── cancelled ──────────────┘   └─────────────────│─ nothing on disk ─┘
     └─────────────────── cut off by a crash, and found at the next start ─────────┘

Each recording has a machine of its own. The rig holds one machine at a time, whose state is the rig's: idle, waiting or
recording. At a recording's end its machine goes to the report queue, and the rig takes a new, idle one. So any number
of recordings can be closing or reporting while the next one runs.
"""

from collections.abc import Mapping
from enum import Enum, auto


class State(Enum):
    IDLE = auto()
    """No recording has been asked for. The rig previews."""
    WAITING = auto()
    """The recording has a folder. It waits for its delay to pass, and for the tracker to find the animals."""
    RECORDING = auto()
    CLOSING = auto()
    """The recording has had its last frame. Its last rows and pictures are on their way to the disk."""
    REPORTING = auto()
    """The recording's tables and report are being made, or wait for their turn."""
    FINISHED = auto()
    """Nothing more will be done, whether there is a report or not."""


TRANSITIONS: Mapping[State, tuple[State, ...]] = {
    State.IDLE: (State.WAITING, State.REPORTING),
    State.WAITING: (State.RECORDING, State.CLOSING),
    State.RECORDING: (State.CLOSING,),
    State.CLOSING: (State.REPORTING, State.FINISHED),
    State.REPORTING: (State.FINISHED,),
    State.FINISHED: (),
}
"""The states that may follow each state."""


class StateMachine:
    """The state of one recording. Any thread may read it, and only the thread that has the recording moves it on."""

    def __init__(self) -> None:
        self.state = State.IDLE

    def can_move_to(self, state: State) -> bool:
        return state in TRANSITIONS[self.state]

    def move_to(self, state: State) -> None:
        """Make a transition. One that is not in `TRANSITIONS` is a fault in rigtrack, and changes nothing."""
        if not self.can_move_to(state):
            raise RuntimeError(f"A recording cannot go from {self.state.name} to {state.name}.")
        self.state = state
