"""The 32-bit codes of numbers and instants, and the mixing that every fingerprint uses."""

import numpy as np

from cvaudit.records import Array

_BLOCK = 65_536


def mixed(codes: Array) -> Array:
    """Scramble contiguous unsigned integers in place, with MurmurHash3's multipliers."""
    half = codes.dtype.type(codes.dtype.itemsize * 4)
    is_wide = codes.dtype.itemsize == 8
    factors = (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53) if is_wide else (0x85EBCA6B, 0xC2B2AE35)
    flat = codes.reshape(-1)
    # A block stays in the processor's cache through all the passes.
    for start in range(0, len(flat), _BLOCK):
        block = flat[start : start + _BLOCK]
        for factor in factors:
            block ^= block >> half
            block *= codes.dtype.type(factor)
        block ^= block >> half
    return codes


def of_numbers(values: Array) -> Array:
    """Code numbers in single precision, so that neither a cast nor a CSV's last digit matters."""
    with np.errstate(all="ignore"):
        singles = values.astype(np.float32, order="C")
        if values.dtype.kind == "f":
            singles += np.float32(0)  # -0 becomes 0
            singles[np.isnan(singles)] = np.nan
    bits = singles.view(np.uint32)
    bits += np.uint32(0x9E3779B9)  # or else 0 would stay 0
    return mixed(bits)


def of_microseconds(instants: Array) -> Array:
    return mixed(instants.astype(np.uint64)).astype(np.uint32)


GAP = of_numbers(np.array([np.nan]))[0]
