"""Streamlit pages. They reach a rig only through the wire protocol. See docs/dashboard.md."""
