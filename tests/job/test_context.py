"""What a job reports when it commits."""

from lexweave import graphlib
from lexweave.io import task_log
from lexweave.job.context import Job
from lexweave.job.options import EngineOptions


def test_skipped_lines_are_logged_and_listed_once(tmp_path, caplog):
    def skip_lines(shard):
        task_log.record_skipped_line("a.txt:10", "total")
        task_log.record_skipped_line("a.txt:2", "title")

    with Job("test", EngineOptions(), str(tmp_path / "out")) as job:
        job.start_engine(3).run(graphlib.step(skip_lines))
        manifest = job.commit()
    assert manifest["skipped_lines"] == [
        {"where": "a.txt:2", "text": "title"},
        {"where": "a.txt:10", "text": "total"},
    ]
    assert [record.message for record in caplog.records if record.levelname == "WARNING"] == [
        "a.txt:2: skipped 'title'",
        "a.txt:10: skipped 'total'",
    ]
