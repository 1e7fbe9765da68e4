"""Files on disk: finding them, writing them safely, and working through a folder."""
