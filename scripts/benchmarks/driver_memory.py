"""Run a job under spark-submit, and print the peak memory of the driver's Python process."""

import json
import re
import sys
from pathlib import Path

from lexweave import cli

status = cli.run(sys.argv[1:], is_submitted=True)
# Not getrusage, whose peak starts from that of the JVM that forked this process.
peak_kb = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
print(json.dumps({"peak_mb": int(peak_kb) // 1024}))
sys.exit(status)
