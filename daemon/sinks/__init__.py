"""Where each tracked frame goes: to the stream, the journal, the video, and any sink that is added."""
