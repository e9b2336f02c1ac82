"""spark-submit jobs/expand.py ... takes the arguments of `lexweave expand`."""

from lexweave.cli import launch

launch("expand")
