"""spark-submit jobs/train.py ... takes the arguments of `lexweave train`."""

from lexweave.cli import launch

launch("train")
