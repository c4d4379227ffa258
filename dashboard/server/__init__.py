"""What all viewers share: access, the rigs' feeds, the catalogue of recordings, and the routes for pictures and files.

Nothing here imports the pages.
"""
