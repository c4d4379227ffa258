"""Working round two ways in which harvesters fails with producers that do no harm themselves.

Both are mended in the calls that `genicam.gentl` makes to its compiled part, through which all of harvesters' go.
"""

import re
from collections.abc import Callable
from typing import Any

from genicam import gentl

_ERROR_CODE = re.compile(r"\(ID: (-\d+)\)")
_ERRORS: dict[int, type[Exception]] = {
    gentl.GC_ERROR_LIST.GC_ERR_NOT_IMPLEMENTED: gentl.NotImplementedException,
    gentl.GC_ERROR_LIST.GC_ERR_NOT_AVAILABLE: gentl.NotAvailableException,
    gentl.GC_ERROR_LIST.GC_ERR_TIMEOUT: gentl.TimeoutException,
}
"""The errors that harvesters tells from the others."""
_UNUSED_EVENTS = "System_register_event", "Interface_register_event", "Device_register_event"
"""rigtrack waits only for a data stream's events."""


class _ForgivingCalls:
    """Stands in for the compiled part of `genicam.gentl`."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._compiled, name)
        if callable(member) and not isinstance(member, type):
            member = _with_readable_errors(member)
        if name in _UNUSED_EVENTS:
            member = _as_optional(member)
        setattr(self, name, member)
        return member


def forgive_producers() -> None:
    """Put the workarounds in place for this process, unless they are."""
    module: Any = gentl
    if not isinstance(module._gentl, _ForgivingCalls):
        module._gentl = _ForgivingCalls(module._gentl)


def _with_readable_errors(function: Callable[..., Any]) -> Callable[..., Any]:
    """A producer may word its errors in bytes that are not UTF-8, as Hikrobot's seems to.

    Python then raises `UnicodeDecodeError` in the error's place, also for the harmless ones that harvesters expects.
    """

    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except UnicodeDecodeError as garbled:
            text = garbled.object.decode("ascii", "ignore")
            code = _ERROR_CODE.search(text)
            if code and int(code[1]) in _ERRORS:
                raise _ERRORS[int(code[1])](text) from None
            raise gentl.ErrorException(text) from None

    return call


def _as_optional(register: Callable[..., Any]) -> Callable[..., Any]:
    """A producer may decline an event with many errors. harvesters takes only a few of them for a polite no."""

    def call(*arguments: Any) -> Any:
        try:
            return register(*arguments)
        except gentl.GenericException as error:
            raise gentl.NotImplementedException(str(error)) from None

    return call
