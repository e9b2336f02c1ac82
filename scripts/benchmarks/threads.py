"""How each job scales with threads: threads.py THREADS [JOB...]

THREADS is a list such as 1,4,16. The inputs are those of the sweep.
"""

import sys
import tempfile
from pathlib import Path

import sweep
from harness import print_row, time_lexweave

PARAGRAPH_COUNT = 50_000


def main(thread_counts: list[int], selected_jobs: list[str], directory: Path) -> None:
    print_row("seconds", *thread_counts)
    arguments_by_job = sweep.list_job_arguments(PARAGRAPH_COUNT, directory)
    for job in selected_jobs or arguments_by_job:
        command_line = *job.split(), *arguments_by_job[job]
        time_lexweave(*command_line, out=directory / job)  # This warms the kernel cache.
        runs = [
            time_lexweave(*command_line, "--threads", thread_count, out=directory / job)
            for thread_count in thread_counts
        ]
        print_row(job, *(run.seconds for run in runs))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(list(map(int, sys.argv[1].split(","))), sys.argv[2:], Path(temporary_directory))
