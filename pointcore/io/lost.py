"""What writing a cloud did not keep as it was."""

from collections.abc import Iterable


class Lost(list[str]):
    """The names of what a format cannot hold.

    Attributes:
        notes: What was renamed or converted, and who cannot open the file, a sentence each.
    """

    def __init__(self, names: Iterable[str] = (), notes: Iterable[str] = ()) -> None:
        super().__init__(names)
        self.notes = tuple(notes)
