import re
import sys

import pytest

from tests.support import ROOT, run_process


@pytest.mark.spark
def test_guide_examples_run(write_file):
    examples = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "programs.md").read_text())
    assert len(examples) == 3
    run_process([sys.executable, write_file("guide.py", "\n".join(examples))])
