"""spark-submit jobs/embed.py ... takes the arguments of `lexweave embed`."""

from lexweave.cli import launch

launch("embed")
