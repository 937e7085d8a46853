"""The example in the guide."""

import re
from pathlib import Path


def test_the_guides_example_runs(capsys):
    guide = Path(__file__).parents[2] / "docs" / "diagnostics.md"
    [example] = re.findall(r"```python\n(.*?)```", guide.read_text(encoding="utf-8"), re.DOTALL)

    exec(example, {})

    printed = capsys.readouterr().out
    assert printed.startswith("Recall is ")
    assert "n(k-1)/k = 455 rows, not on all 569" in printed
