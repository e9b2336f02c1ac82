"""Open a job's inputs: turn its options into plain arguments for the readers below."""
