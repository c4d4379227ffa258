"""A viewer's Streamlit session, with one race taken out of it."""

from streamlit.runtime import websocket_session_manager
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.scriptrunner import RerunData


class _WholePageSession(AppSession):
    """Skips a fragment's timed refresh that comes just as a run ends. The next refresh makes up for it.

    Streamlit would start a new runner for the refresh, and then discard whatever of the old runner's output it had
    not handled yet. The page would lack its last elements, or go blank.
    """

    def _create_scriptrunner(self, initial_rerun_data: RerunData) -> None:
        is_run_ending = self._scriptrunner is not None
        if not (is_run_ending and initial_rerun_data.is_auto_rerun):
            super()._create_scriptrunner(initial_rerun_data)


def keep_pages_whole() -> None:
    """Have Streamlit use that session for every viewer. It has no option for this."""
    websocket_session_manager.AppSession = _WholePageSession  # pyright: ignore[reportPrivateImportUsage]
