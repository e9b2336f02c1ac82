"""Jobs on whole documents: summaries, key phrases and word senses."""
