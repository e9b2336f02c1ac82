"""spark-submit jobs/neighbours.py ... takes the arguments of `lexweave neighbours`."""

from lexweave.cli import launch

launch("neighbours")
