"""Tell whether columns are, or give away, the label."""

from __future__ import annotations

from cvaudit.trace.lineage import Origin


def is_label(origins: frozenset[Origin], label: frozenset[Origin]) -> bool:
    """Whether a column reads the label, at the label's own row. Files may share its name."""
    return any(
        one.exact
        and one.column == other.column
        and (one.source == other.source or isinstance(one.name, str))
        and one.reach >= other.reach
        for one in origins
        for other in label
    )


def covers(
    origins: frozenset[Origin], label: frozenset[Origin], *, at_any_row: bool = False
) -> bool:
    """Whether these columns hold all that the label is made from, and so may give it away."""
    needed = [each for each in label if each.exact] or list(label)
    if at_any_row:
        needed = [each._replace(reach=-(10**9)) for each in needed]
    return bool(needed) and all(is_label(origins, frozenset([each])) for each in needed)
