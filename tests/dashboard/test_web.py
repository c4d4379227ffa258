"""How the dashboard's process gives its script to Streamlit."""

from streamlit.runtime.pages_manager import PagesManager

from rigtrack.dashboard.web import SCRIPT


def test_streamlit_takes_no_module_for_a_page(monkeypatch):
    """If it did, the first link that is opened after a start would end in "Page not found"."""
    monkeypatch.setattr(PagesManager, "uses_pages_directory", None)
    PagesManager(str(SCRIPT))
    assert SCRIPT.is_file()
    assert PagesManager.uses_pages_directory is False
