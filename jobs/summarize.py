"""spark-submit jobs/summarize.py ... takes the arguments of `lexweave summarize`."""

from lexweave.cli import launch

launch("summarize")
