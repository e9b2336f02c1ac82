"""spark-submit jobs/related.py ... takes the arguments of `lexweave related`."""

from lexweave.cli import launch

launch("related")
