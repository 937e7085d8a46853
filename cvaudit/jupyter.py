"""Tell which notebook a kernel serves."""

import os
from typing import Any


def notebook_file(shell: Any) -> str:
    """Give the path of the notebook that an IPython shell serves, where its editor tells it."""
    path: str = shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", "")
    return path if path.endswith(".ipynb") else "notebook"
