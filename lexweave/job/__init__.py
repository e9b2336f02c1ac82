"""One run of a job: its options, its inputs, its engine and its result."""
