"""Fields that keep what is typed, or refuse it with a reason.

Each belongs to a `Form`, and so to one target. A field shows the `saved` value, and follows it when someone else
changes it, until the viewer types something else. What was typed then stays, also across changes of page, until the
form is reset.
"""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import streamlit as st

from ...core.errors import RigtrackError
from .choosing import distinct_labels
from .forms import Form

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,3})?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MINUS_SIGN = "\u2212"
_FIELDS = "fields"


@dataclass(frozen=True)
class _Field:
    key: str
    """The key of its widget."""
    saved: str

    def held(self) -> str:
        """What the widget holds now."""
        return st.session_state.get(self.key, self.saved)


@dataclass(frozen=True)
class TypedNumber:
    """What a number field holds."""

    label: str
    text: str
    saved: float | None = None
    above: float | None = None
    least: float | None = None
    most: float | None = None
    is_whole: bool = False

    def read(self) -> float | None:
        """The number, or None if the field is empty. Raises a `RigtrackError` that names the field and the fault."""
        text = unicodedata.normalize("NFKC", self.text).replace(_MINUS_SIGN, "-").strip()
        if not text:
            return None
        if _THOUSANDS_OR_DECIMALS.fullmatch(text):
            raise self._refusal(f"could mean two things. Write {text.replace(',', '')} or {text.replace(',', '.')}")
        number = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan
        if not math.isfinite(number):
            raise self._refusal("is not a number. Write digits with at most one decimal point or comma, and no unit")
        if self.is_whole and not number.is_integer():
            raise self._refusal("is not a whole number")
        if self.above is not None and number <= self.above:
            raise self._refusal(f"is too small. It must be more than {self.above:g}")
        if self.least is not None and number < self.least:
            raise self._refusal(f"is too small. It must be at least {self.least:g}")
        if self.most is not None and number > self.most:
            raise self._refusal(f"is too large. It must be at most {self.most:g}")
        return int(number) if self.is_whole else number

    @property
    def is_changed(self) -> bool:
        """Whether the field holds anything but the saved value."""
        try:
            return self.read() != self.saved
        except RigtrackError:
            return True

    def _refusal(self, fault: str) -> RigtrackError:
        return RigtrackError(f"{self.label}: {self.text.strip()} {fault}.")


@dataclass(frozen=True)
class TypedMetadata:
    """What a table of metadata holds: a key and a value for each row."""

    rows: list[tuple[str, str]]

    def read(self) -> dict[str, str]:
        """The metadata, without empty rows. Raises a `RigtrackError` for half a row or a repeated key."""
        metadata: dict[str, str] = {}
        spellings: dict[str, str] = {}
        for key, value in ((key.strip(), value.strip()) for key, value in self.rows):
            if not key and not value:
                continue
            if not key:
                raise RigtrackError(f"The metadata's value “{value}” has no key. Give it one, or remove its row.")
            if not value:
                raise RigtrackError(f"The metadata's key “{key}” has no value. Give it one, or remove its row.")
            folded = " ".join(unicodedata.normalize("NFKC", key).casefold().split())
            if folded in spellings:
                raise RigtrackError(
                    f"The metadata has one key twice, as “{spellings[folded]}” and “{key}”. Remove one of the rows."
                )
            spellings[folded] = key
            metadata[key] = value
        return metadata


def text_field(form: Form, label: str, saved: str = "", *, name: str = "", **widget_options: Any) -> str:
    """Draw a field for one line of text, and return the text. `name` stands in for a label that may change."""
    key, text = _following(form, name or label, saved)
    return st.text_input(label, text, key=key, persist_state="session", autocomplete="off", **widget_options) or ""


def number_field(
    form: Form,
    label: str,
    saved: float | None = None,
    *,
    above: float | None = None,
    least: float | None = None,
    most: float | None = None,
    is_whole: bool = False,
    **widget_options: Any,
) -> TypedNumber:
    """Draw a field for a number, which takes a decimal point or comma and can be emptied.

    Streamlit's own number field drops a comma, so that 0,02 becomes 2.
    """
    shown = "" if saved is None else str(saved).removesuffix(".0")
    text = text_field(form, label, shown, **widget_options)
    return TypedNumber(label, text, saved, above=above, least=least, most=most, is_whole=is_whole)


def option_field(form: Form, label: str, options: Mapping[str, str], saved: str, **widget_options: Any) -> str:
    """Draw a drop-down list of `options`, which gives each value's label, and return the value. `saved` is one."""
    key, value = _following(form, f"{label} {list(options)}", saved)
    labels = distinct_labels(options)
    place = list(options).index(value)
    return st.selectbox(
        label,
        list(options),
        index=place,
        format_func=labels.__getitem__,
        key=key,
        persist_state="session",
        **widget_options,
    )


def metadata_table(form: Form, saved: Mapping[str, object] | None = None) -> TypedMetadata:
    """Draw a row for each key and value, with a button that removes it, and an empty row for the next.

    Rows that the viewer has not touched follow `saved`, so the result differs from `saved` only by the viewer's own
    changes. The fields of the first row are labelled "Key 1" and "Value 1".
    """
    removed: set[str] = form.kept("removed rows", set())
    added: list[str] = form.kept("added rows", [])
    rows = {f"saved row {key}": (key, str(value)) for key, value in (saved or {}).items()}
    known: dict[str, tuple[str, str]] = form.kept("saved rows", {})
    # A row that the viewer has typed in stays, even if someone else has removed it.
    rows |= {row: texts for row, texts in known.items() if row not in rows and _is_typed_in(form, row)}
    known.update(rows)
    if not added or added[-1] in removed or _is_typed_in(form, added[-1]):
        added.append(f"added row {len(added)}")
    rows |= dict.fromkeys(added, ("", ""))
    shown = [row for row in rows if row not in removed]
    typed = []
    with st.container(gap="xsmall"):
        st.markdown(":small[Metadata]")
        for number, row in enumerate(shown, 1):
            with st.container(horizontal=True, wrap=False, gap="xsmall", key=form.key(row)):
                typed.append(_metadata_row(form, row, number, rows[row]))
                st.button(
                    "✕",
                    key="action-" + form.key(f"remove {row}"),
                    on_click=removed.add,
                    args=(row,),
                    disabled=row == added[-1],
                )
    return TypedMetadata(typed)


def _metadata_row(form: Form, row: str, number: int, saved: tuple[str, str]) -> tuple[str, str]:
    """Draw the two fields of one row, and return its key and its value as typed."""

    def cell(part: str, text: str, example: str) -> str:
        label = f"{part} {number}"
        return text_field(form, label, text, name=f"{row} {part}", placeholder=example, label_visibility="collapsed")

    saved_key, saved_value = saved
    key = cell("Key", saved_key, "Key, such as strain")
    value = cell("Value", saved_value, "Value")
    return key, value


def _is_typed_in(form: Form, row: str) -> bool:
    fields: dict[str, _Field] = form.kept(_FIELDS, {})
    names = [f"{row} {part}" for part in ("Key", "Value")]
    return any(name in fields and fields[name].held() != fields[name].saved for name in names)


def _following(form: Form, name: str, saved: str) -> tuple[str, str]:
    """A field's key and its value, which is `saved` unless the viewer has changed it.

    To show a new saved value, the widget is replaced. Setting its value would not do, since the browser misses that
    when a click interrupts the run, and then reports the old value as if it had been typed.
    """
    fields: dict[str, _Field] = form.kept(_FIELDS, {})
    field = fields.get(name)
    if field is None:
        field = _Field(form.key(name), saved)
    elif field.saved != saved:
        is_untouched = field.held() == field.saved
        field = _Field(form.key(f"{name} after {field.key}") if is_untouched else field.key, saved)
    fields[name] = field
    return field.key, field.held()
