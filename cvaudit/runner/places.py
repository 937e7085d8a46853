"""Say where in the user's code something happened."""

import os
from pathlib import Path

from cvaudit.records.finding import Location, Stop
from cvaudit.rewrite import Site

_LONGEST_LINE = 200


def location(site: Site) -> Location:
    """Give a file below the working folder by its relative path, as editors and CI take it."""
    path = Path(os.path.normpath(site.unit.file))
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return Location(shown.as_posix(), site.line, site.unit.cell)


def stop(site: Site, what: str) -> Stop:
    lines = site.unit.lines
    source = lines[site.line - 1].strip() if 0 < site.line <= len(lines) else ""
    return Stop(location(site), what, source[:_LONGEST_LINE])
