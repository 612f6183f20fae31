"""Sets of indexes as short text, such as 0-3,7."""

import re
from collections.abc import Iterable
from itertools import groupby


def write(indexes: Iterable[int]) -> str:
    runs = groupby(enumerate(sorted(indexes)), lambda pair: pair[1] - pair[0])
    spans = ([index for _, index in run] for _, run in runs)
    return ",".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)


def read(text: str, limit: int) -> set[int]:
    """The indexes below `limit`. Raises ValueError if the text is not a list of ranges."""
    indexes: set[int] = set()
    for span in text.split(",") if text else ():
        if not (bounds := re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", span)):
            raise ValueError("it is not a list of ranges such as 0-3,7")
        indexes.update(range(int(bounds[1]), min(int(bounds[2] or bounds[1]) + 1, limit)))
    return indexes
