"""The options of `deduplicate`."""

from dataclasses import dataclass

from lexweave.job.option_spec import option
from lexweave.options.corpus import DocumentOptions


@dataclass(frozen=True, kw_only=True)
class DeduplicateOptions(DocumentOptions):
    threshold: float = option(
        0.8, "link documents whose n-grams have this Jaccard similarity", minimum=0.05, maximum=1
    )
    ngram: int = option(5, "words in an n-gram", minimum=1, maximum=1000)
    write_kept: bool = option(
        False, "also write the first document of each group, with all columns"
    )
