"""Run launchers in one `spark-submit`, whose start takes longer than any of them: LINES.json."""

import json
import runpy
import sys
from pathlib import Path

from pyspark.sql import SparkSession

SparkSession.builder.getOrCreate()
for arguments in json.loads(Path(sys.argv[1]).read_text()):
    sys.argv = arguments
    try:
        runpy.run_path(arguments[0], run_name="__main__")
    except SystemExit as exit_error:
        if exit_error.code:
            raise
