"""The dashboard's two passwords, and the right that each gives."""

import hmac
import os
from collections.abc import Mapping
from typing import Literal

from ...core.errors import RigtrackError

Right = Literal["watch", "control"]

WATCH_PASSWORD = "RIGTRACK_PASSWORD"
CONTROL_PASSWORD = "RIGTRACK_CONTROL_PASSWORD"
"""The names of the environment variables that hold the passwords."""
LEAST_PASSWORD_LENGTH = 8


def passwords() -> dict[Right, str]:
    """The passwords that are set, by the right that each gives."""
    variables: dict[Right, str] = {"watch": WATCH_PASSWORD, "control": CONTROL_PASSWORD}
    return {right: os.environ[name] for right, name in variables.items() if os.environ.get(name)}


def check_passwords() -> None:
    """Refuse a password that is short, or one that is set for both rights."""
    given = list(passwords().values())
    is_short = any(len(password) < LEAST_PASSWORD_LENGTH for password in given)
    is_repeated = len(set(given)) < len(given)
    if is_short or is_repeated:
        raise RigtrackError(
            f"{WATCH_PASSWORD} and {CONTROL_PASSWORD} must differ, and have at least {LEAST_PASSWORD_LENGTH} "
            "characters. Change them."
        )


def right_of(typed: str, passwords_by_right: Mapping[Right, str]) -> Right | None:
    """The right that a typed password gives, if any. Every password is compared, so the time taken tells nothing."""
    found: Right | None = None
    for right, password in passwords_by_right.items():
        if hmac.compare_digest(typed.encode(), password.encode()):
            found = right
    return found
