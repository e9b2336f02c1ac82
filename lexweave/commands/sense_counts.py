"""The counts that `disambiguate`, `rewrite` and `chains` record."""

from collections import Counter

from lexweave.errors import InputError
from lexweave.job.context import Job
from lexweave.options.wsd import DisambiguateOptions

#: With this many words and no mention, the network is probably in another language.
_MIN_WORDS_TO_REQUIRE_MENTION = 50


def record_mention_counts(job: Job, options: DisambiguateOptions, counts: Counter[str]) -> None:
    """Record the `counts` of words and mentions. Raise if a long text has no mention."""
    if counts["words"] >= _MIN_WORDS_TO_REQUIRE_MENTION and not counts["mentions"]:
        raise InputError(
            f"{', '.join(options.network)} has none of the {counts['words']:,} words of the text. "
            "Check --language, or name another --network."
        )
    job.counts |= {"words": counts["words"], "mentions": counts["mentions"]}
