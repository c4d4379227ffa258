"""The base of everything that a user configures."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..errors import RigtrackError

MAX_ANIMALS = 5000


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


def lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(lower_case)
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1, le=MAX_ANIMALS)]


def explain(error: ValidationError, source: str) -> RigtrackError:
    """Every problem that validation found, a line each."""
    lines = [f"{source} cannot be used:"]
    for problem in error.errors():
        parts = [part + 1 if isinstance(part, int) else part for part in problem["loc"]]
        where = ".".join(map(str, parts[:1] + parts[2:] if parts[:1] == ["camera"] else parts))  # Less its kind.
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            message = "there is no such setting; check its spelling and its section in the manual"
        elif problem["type"] == "too_long":
            message = f"there are too many; give at most {problem.get('ctx', {})['max_length']:,}"
        elif problem["type"].startswith("union_tag") or (where, problem["type"]) == ("camera", "missing"):
            message = 'under [camera], set kind to "genicam", "usb", "file" or "simulated"'
        lines.append(f"  {where}: {message}" if where else f"  {message}")
    return RigtrackError("\n".join(lines))
