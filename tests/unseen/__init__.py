"""Scenes that nobody chose: seeded videos with a known truth, made without any of rigtrack's code.

`recipe` draws what a scene is like, `motion` moves its animals, `bodies` and `arena` paint them and their
surroundings, `filming` joins those into a video, and `scoring` compares tracks with the truth.
"""
