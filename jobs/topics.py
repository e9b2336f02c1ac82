"""spark-submit jobs/topics.py ... takes the arguments of `lexweave topics`."""

from lexweave.cli import launch

launch("topics")
