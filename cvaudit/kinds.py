"""The names of the built-in kinds of leak and checks, known without loading any plugin."""

import difflib
from collections.abc import Sequence

KINDS = (
    "preprocessing",
    "feature-selection",
    "target-encoding",
    "resampling",
    "overlap",
    "group",
    "temporal",
    "target-proxy",
    "test-reuse",
    "tuning-bias",
)
OTHER_CHECKS = (
    "baked-in",
    "copies",
    "hidden-splits",
    "label-in-features",
    "look-ahead",
    "near-copies",
    "prefitted",
    "windows",
)
_AS_ALIKE_AS_A_TYPO = 0.85


def may_be_meant(name: str, built_in: Sequence[str]) -> bool:
    """Say whether a name is built in, or could be that of an installed plugin's check or kind.

    Only loading a plugin would tell, and that must wait until a traced program has run.
    """
    if name in built_in:
        return True
    from importlib.metadata import entry_points

    others = {e.name for e in entry_points(group="cvaudit") if e.dist and e.dist.name != "cvaudit"}
    is_typo = difflib.get_close_matches(name.casefold(), built_in, cutoff=_AS_ALIKE_AS_A_TYPO)
    return name in others or (bool(others) and not is_typo)
