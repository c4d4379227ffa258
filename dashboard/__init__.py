"""The dashboard, which reaches a rig only through the wire protocol. See docs/dashboard.md.

`web.py` is its process. `pages` draws what one viewer sees, from what all viewers share in `server`.
"""
