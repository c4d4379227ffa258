"""The threshold tracker's survey, which learns the animals' appearance and the background from a few pictures.

Start at `learning.py`. The pictures are prepared in `samples`. Candidates for animals are found in `moving`, or else in
`still`. They are measured in `sizing`, and taken out of the picture in `background`.
"""
