"""spark-submit jobs/tag.py ... takes the arguments of `lexweave tag`."""

from lexweave.cli import launch

launch("tag")
