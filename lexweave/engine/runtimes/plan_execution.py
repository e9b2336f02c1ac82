"""Run one plan on a resident worker, and exchange its payloads with the peers."""

import pickle
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from pyspark import cloudpickle

from lexweave.engine import codec
from lexweave.engine.plan import Placement, Plan, RotationPhase, Stage
from lexweave.engine.runtimes.connections import Connection, transfer_messages
from lexweave.engine.runtimes.failures import TaskFailure
from lexweave.engine.worker import ExchangePayload, Worker, WorkerReport

#: A request starts with its stage count, so that a worker that cannot unpickle the plan still
#: knows whether its peers expect an exchange.
_STAGE_COUNT_BYTES = 4


def encode_request(plan: Plan, placement: Placement) -> list[bytes]:
    """Return the buffers of the message that `execute_plan` takes."""
    stage_count = len(placement.split_into_stages(plan, overlaps_transfers=True))
    return [stage_count.to_bytes(_STAGE_COUNT_BYTES, "little"), cloudpickle.dumps(plan)]


def execute_plan(
    request: np.ndarray, worker: Worker, peers: dict[int, Connection]
) -> WorkerReport | TaskFailure | None:
    """Run the plan in `request`. Return None if it was a peer that failed.

    A failed worker sends None instead of its payloads, so all workers stop at the same exchange.
    """
    stage_count = int.from_bytes(request[:_STAGE_COUNT_BYTES].tobytes(), "little")
    received: list[ExchangePayload] = []
    stages: list[Stage] = []
    deferred_visits: Future[None] | None = None
    for stage_index in range(stage_count):
        failure = None
        is_last_stage = stage_index == stage_count - 1
        try:
            if not stages:
                plan = pickle.loads(request[_STAGE_COUNT_BYTES:].data)
                stages = worker.placement.split_into_stages(plan, overlaps_transfers=True)
            if deferred_visits:
                deferred_visits.result()
            payloads = worker.run(stages[stage_index], _pop_payloads(received))
            if is_last_stage:
                return worker.create_report()
            outgoing = {peer: codec.encode(payloads[rank]) for rank, peer in peers.items()}
        except Exception as error:
            failure = TaskFailure.from_exception(error, stage_index, worker.rank)
            outgoing = {peer: codec.encode(None) for peer in peers.values()}
        if not is_last_stage:
            with ThreadPoolExecutor(1, "lexweave") as pool:
                if not failure and isinstance(stages[stage_index][-1], RotationPhase):
                    deferred_visits = pool.submit(worker.run_deferred_visits)
                received = _exchange_payloads(outgoing, worker)
        if failure or any(payload is None for payload in received):
            return failure
        received.append(payloads[worker.rank])
        del payloads, outgoing
    return None


def _exchange_payloads(outgoing: dict[Connection, list[Any]], worker: Worker) -> list[Any]:
    """Return the decoded message of each peer. If one is lost, stop the worker's computation."""
    try:
        return list(map(codec.decode, transfer_messages(outgoing, list(outgoing))))
    except BaseException:
        worker.cancel()
        raise


def _pop_payloads(payloads: list[ExchangePayload]) -> Iterator[ExchangePayload]:
    """Yield and remove `payloads`, so that the worker holds the only reference to their memory."""
    while payloads:
        yield payloads.pop()
