"""spark-submit jobs/deduplicate.py ... takes the arguments of `lexweave deduplicate`."""

from lexweave.cli import launch

launch("deduplicate")
