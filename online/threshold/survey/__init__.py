"""The threshold tracker's survey, which learns the animals' appearance and the background from a few pictures.

Start at `learning.py`. The pictures are sorted in `scenes` and prepared in `samples`. `sightings` of possible animals
come from what `changes` and so may be `moving`, from the user's `pointing`, or else from what lies `still`. Each is cut
out in `outlines`. The `guesses` at their colour and contrast are weighed, and the best is measured in `sizing`. Its
animals are taken out of the picture in `background`.
"""
