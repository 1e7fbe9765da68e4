"""Bytes to text, in whichever encoding a program saved them."""

import math

# Rows of numbers hold too few letters to tell code pages apart, so the first of these that fits is taken.
# UTF-16 and UTF-32 fit only after a byte-order mark, and Latin-1 fits any bytes.
ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252", "latin_1"]


def decode(content: bytes) -> str:
    """Returns the text without its byte-order mark. Line ends stay as they are."""
    from charset_normalizer import from_bytes

    fits = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    return str(min(fits, key=lambda fit: ENCODINGS.index(fit.encoding)))


def with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
