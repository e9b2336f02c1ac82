"""spark-submit jobs/relations.py ... takes the arguments of `lexweave relations`."""

from lexweave.cli import launch

launch("relations")
