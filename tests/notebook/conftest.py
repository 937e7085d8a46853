import os

import pytest

jupyter_client = pytest.importorskip("jupyter_client")

IMPORTS = """\
import numpy as np
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
"""


class Notebook:
    """A front end as Jupyter's: a cell's output is wiped when it runs, and updated by id."""

    def __init__(self, client):
        self.client, self.displays, self.printed = client, {}, ""

    def run(self, cell, code, *, send_id=True, deleted=(), raises=None):
        """Run a cell, and give the text of its value."""
        self.displays[cell], self.printed, value = [], "", None
        for each in deleted:
            del self.displays[each]
        metadata = {"cellId": cell, "deletedCells": list(deleted)} if send_id else {}
        content = {"code": code, "silent": False, "stop_on_error": False}
        request = self.client.session.msg("execute_request", content, metadata=metadata)
        self.client.shell_channel.send(request)
        error = None
        while True:
            message = self.client.get_iopub_msg(timeout=180)
            kind, content = message["msg_type"], message["content"]
            if message["parent_header"].get("msg_id") != request["header"]["msg_id"]:
                continue
            if kind == "display_data":
                self.displays[cell].append(content)
            elif kind == "update_display_data":
                for shown in (each for own in self.displays.values() for each in own):
                    if shown["transient"] == content["transient"]:
                        shown["data"] = content["data"]
            elif kind == "stream":
                self.printed += content["text"]
            elif kind == "execute_result":
                value, self.html = content["data"]["text/plain"], content["data"].get("text/html")
            elif kind == "execute_input":
                self.number = content["execution_count"]
            elif kind == "error":
                error = content
            elif kind == "status" and content["execution_state"] == "idle":
                assert (error and error["ename"]) == raises, error
                assert "cvaudit could not" not in self.printed
                return value

    @property
    def shown(self):
        """The first line of each display that is not blank, by cell."""
        texts = {
            cell: [d["data"]["text/plain"] for d in own] for cell, own in self.displays.items()
        }
        lines = {cell: [t.splitlines()[0] for t in own if t] for cell, own in texts.items()}
        return {cell: own for cell, own in lines.items() if own}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    (folder / "pyproject.toml").write_text("[tool.cvaudit]\nmax_models = 3\n")
    (folder / "helpers.py").write_text("def centred(X):\n    return X - X.mean(axis=0)\n")
    manager = jupyter_client.KernelManager(connection_file=str(folder / "kernel.json"))
    manager.start_kernel(cwd=folder, env={**os.environ, "IPYTHONDIR": str(folder / "ipython")})
    client = manager.client()
    client.start_channels()
    try:
        client.wait_for_ready(timeout=120)
        yield client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.fixture
def unloaded(client, ledger_path):
    notebook = Notebook(client)
    notebook.run("clean", "%reset -f\n%unload_ext cvaudit")
    notebook.run("imports", f"%env CVAUDIT_LEDGER={ledger_path}\n{IMPORTS}")
    return notebook


@pytest.fixture
def notebook(unloaded):
    unloaded.run("load", "%load_ext cvaudit")
    assert unloaded.printed == ""
    unloaded.run("data", "X, y = make_classification(200, 30, random_state=0)")
    return unloaded
