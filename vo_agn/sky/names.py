"""Names made from positions, as the IAU recommends."""

import numpy as np


def position_names(ra_deg: np.ndarray, dec_deg: np.ndarray) -> np.ndarray:
    """Return ``Jhhmmss.ss+ddmmss.s`` for each position, truncated rather than rounded."""
    letters = np.tile(np.frombuffer(b"J000000.00+000000.0", np.uint8), (len(ra_deg), 1))
    letters[dec_deg < 0, 10] = ord("-")
    fields = (
        (ra_deg % 360 * 24_000, {9: 10, 8: 10, 6: 10, 5: 6, 4: 10, 3: 6, 2: 10, 1: 10}),
        (np.abs(dec_deg) * 36_000, {18: 10, 16: 10, 15: 6, 14: 10, 13: 6, 12: 10, 11: 10}),
    )
    for value, bases in fields:
        rest = value.astype(np.int32)
        for place, base in bases.items():
            rest, digit = np.divmod(rest, base)
            letters[:, place] += digit.astype(np.uint8)
    return letters.astype(np.uint32).view("U19")[:, 0]
