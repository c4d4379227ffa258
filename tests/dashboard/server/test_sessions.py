"""Streamlit's real runtime, with a refresh that comes at the worst moment."""

import asyncio
import sys
import threading

from rigs import PATIENCE_S
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.runtime import Runtime, RuntimeConfig
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager

from rigtrack.dashboard.server.sessions import keep_pages_whole

PAGE = """
import streamlit as st
from rigtrack.dashboard.pages.fragments import fragment

fragment(run_every=1)(lambda: st.text("status"))()
st.text("last")
"""


class Viewer:
    client_context = None

    def __init__(self):
        self.messages = asyncio.Queue()
        self.write_forward_msg = self.messages.put_nowait

    async def next_run(self):
        """The messages up to the end of a run."""
        messages = [await self.messages.get()]
        while not messages[-1].HasField("script_finished"):
            messages.append(await self.messages.get())
        return messages


def texts_in(messages):
    return [one.delta.new_element.text.body for one in messages if one.delta.new_element.HasField("text")]


def test_a_refresh_that_comes_as_a_run_ends_takes_nothing_from_the_page(tmp_path, monkeypatch):
    async def view():
        files = MemoryMediaFileStorage("/media"), MemoryUploadedFileManager("/upload")
        runtime = Runtime(RuntimeConfig(str(tmp_path / "page.py"), *files))
        await runtime.start()
        viewer = Viewer()
        session_id = runtime.connect_session(viewer, {})
        whole_page = BackMsg(rerun_script={"query_string": ""})
        runtime.handle_backmsg(session_id, whole_page)
        (timer,) = [one.auto_rerun for one in await viewer.next_run() if one.HasField("auto_rerun")]

        runtime.handle_backmsg(session_id, whole_page)
        for thread in threading.enumerate():  # Meanwhile this loop handles none of the run's output.
            if thread.name.startswith("ScriptRunner"):
                thread.join()
        refresh = BackMsg(rerun_script={"fragment_id": timer.fragment_id, "is_auto_rerun": True})
        runtime.handle_backmsg(session_id, refresh)
        page = await viewer.next_run()
        runtime.stop()
        await runtime.stopped
        return page

    (tmp_path / "page.py").write_text(PAGE)
    monkeypatch.setattr(Runtime, "_instance", None)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # Streamlit puts the page there.
    keep_pages_whole()
    assert texts_in(asyncio.run(asyncio.wait_for(view(), PATIENCE_S))) == ["status", "last"]
