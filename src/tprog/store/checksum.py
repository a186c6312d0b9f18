"""The checksum at the end of a `program.py`, by which an edit is noticed."""

import re
import zlib

CHECKSUM_HEADING = "CHECKSUM"


def source_checksum(source: bytes) -> int:
    """What the end of a learned `program.py` computes."""
    return zlib.crc32(b"".join(source.split()))


def is_edited_source(source: bytes) -> bool:
    """Whether a `program.py` differs from its own checksum. One that has none counts as unedited."""
    above, call, rest = source.rpartition(f"\n{CHECKSUM_HEADING}".encode())
    stated = re.match(rb"\s*=\s*(\d{1,10})", rest) if call else None
    return stated is not None and int(stated[1]) != source_checksum(above)
