"""Record the files that a component opens on its first call in a new process."""

import json
import pickle
import subprocess
import sys

from tests.support import ROOT

_TEXT = "Zoë sold solar panels in New York. The panels work. 北京是首都。"


def list_files_opened_by_first_call(components):
    """Return the opened paths, except those that Numba needs to load or compile kernels."""
    command = [sys.executable, "-m", __name__]
    process = subprocess.run(
        command, input=pickle.dumps(components), stdout=subprocess.PIPE, cwd=ROOT, check=True
    )
    return json.loads(process.stdout)


def _is_called_by_numba():
    frame = sys._getframe()
    while frame and not frame.f_globals.get("__name__", "").startswith("numba."):
        frame = frame.f_back
    return frame is not None


def _call_components():
    components = pickle.load(sys.stdin.buffer)
    opened_paths = []

    def record_open(event, arguments):
        if event == "open" and not _is_called_by_numba():
            opened_paths.append(str(arguments[0]))

    sys.addaudithook(record_open)
    for component in components:
        component(_TEXT)
    print(json.dumps(opened_paths))


if __name__ == "__main__":
    _call_components()
