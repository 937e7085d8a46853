"""Run the user's code unchanged, while telling a watcher of each operation in it."""

from cvaudit.rewrite.cells import rewriting_cells
from cvaudit.rewrite.compiling import rewritten_code
from cvaudit.rewrite.ending import Ending
from cvaudit.rewrite.modules import watching
from cvaudit.rewrite.notebook import run_notebook
from cvaudit.rewrite.project import default_roots, is_project_file, resolved
from cvaudit.rewrite.repetitions import is_repeating, watch_every_turn
from cvaudit.rewrite.running import run_function, run_module, run_script
from cvaudit.rewrite.session import current_calls
from cvaudit.rewrite.sites import Site, Unit, Watcher

__all__ = [
    "Ending",
    "Site",
    "Unit",
    "Watcher",
    "current_calls",
    "default_roots",
    "is_project_file",
    "is_repeating",
    "resolved",
    "rewriting_cells",
    "rewritten_code",
    "run_function",
    "run_module",
    "run_notebook",
    "run_script",
    "watch_every_turn",
    "watching",
]
