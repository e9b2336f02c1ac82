"""spark-submit jobs/synonyms.py ... takes the arguments of `lexweave synonyms`."""

from lexweave.cli import launch

launch("synonyms")
