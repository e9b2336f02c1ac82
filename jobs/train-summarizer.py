"""spark-submit jobs/train-summarizer.py ... takes the arguments of `lexweave train-summarizer`."""

from lexweave.cli import launch

launch("train-summarizer")
