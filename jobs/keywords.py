"""spark-submit jobs/keywords.py ... takes the arguments of `lexweave keywords`."""

from lexweave.cli import launch

launch("keywords")
