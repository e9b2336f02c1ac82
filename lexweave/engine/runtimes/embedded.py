"""The default runtime: threads in this process, with no JVM and no serialization."""

from collections.abc import Iterator

from lexweave.engine.plan import Placement, Plan
from lexweave.engine.resources import count_cores
from lexweave.engine.worker import ExchangePayload, Worker, WorkerReport


class EmbeddedRuntime:
    """One worker holds all shards. Several workers run in turn, to simulate a cluster."""

    name = "embedded"
    is_local = True

    def __init__(
        self, shard_count: int, seed: int, worker_count: int = 1, thread_count: int = 0
    ) -> None:
        self._placement = Placement(shard_count, min(worker_count, shard_count))
        self._workers = [
            Worker(f"local-{rank}", rank, self._placement, seed, thread_count or count_cores())
            for rank in range(self._placement.worker_count)
        ]

    def run(self, plan: Plan) -> list[WorkerReport]:
        payloads_by_sender: list[list[ExchangePayload]] = []
        for stage in self._placement.split_into_stages(plan):
            payloads_by_sender = [
                worker.run(stage, _pop_next_payloads(payloads_by_sender))
                for worker in self._workers
            ]
        return [worker.create_report() for worker in self._workers]

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


def _pop_next_payloads(
    payloads_by_sender: list[list[ExchangePayload]],
) -> Iterator[ExchangePayload]:
    """Yield each sender's payload for the next worker. Removing it lets that worker free it."""
    for payloads in payloads_by_sender:
        yield payloads.pop(0)
