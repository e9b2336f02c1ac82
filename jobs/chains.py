"""spark-submit jobs/chains.py ... takes the arguments of `lexweave chains`."""

from lexweave.cli import launch

launch("chains")
