"""Plans: the steps that the driver sends to the workers, and their division into stages."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any


def writes[Function: Callable[..., Any]](*names: str) -> Callable[[Function], Function]:
    """Declare the shard arrays that a step may set, modify or delete. Others are read-only."""

    def declare_writes(function: Function) -> Function:
        function.writes = names  # type: ignore[attr-defined]
        return function

    return declare_writes


@dataclass(frozen=True)
class Step:
    """A call of `function(shard, *args)` on every shard."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    writes: frozenset[str]
    #: The shard arrays that the step must not read.
    unreadable_names: frozenset[str] = frozenset()
    #: How many malformed records the step's readers may reject. The engine sets it.
    max_rejects: int = 0

    def wrap_in(self, wrapper: Callable[..., Any], *args: Any) -> "Step":
        """Return the step `wrapper(shard, *args, self.function, *self.args)`."""
        return replace(
            self,
            function=wrapper,
            args=(*args, self.function, *self.args),
            writes=self.writes.union(getattr(wrapper, "writes", ())),
        )


def step(function: Callable[..., Any], *args: Any, writes: Iterable[str] = ()) -> Step:
    """Bind `args` to `function`. `writes` adds to the names that its decorator declares."""
    return Step(function, args, frozenset([*getattr(function, "writes", ()), *writes]))


@dataclass(frozen=True)
class AllGatherArgument:
    """A step argument that stands for the concatenated slices of the aggregate `name`."""

    name: str


@dataclass(frozen=True)
class Rotation:
    """Rotate the array `array_name` through all shards, and return it to its owner.

    Each shard's array is a block, and that shard is the block's owner. Shard i visits the blocks of
    i, i + 1, ... in cyclic order, and block j is visited by j, j - 1, .... A visit has exclusive
    access to its block, which `visit.function(shard, owner, block, *visit.args)` may modify.
    """

    visit: Step
    array_name: str
    #: If True, `visit.function(shards, blocks, *visit.args)` takes the shards of a worker and some
    #: blocks by owner. It returns a thread-safe function that runs, in order, the visits in an
    #: int64 (visit_count, 2) array of shard indices and owners. So a visit needs no Python code.
    is_batched: bool = False
    #: If True, the step before the rotation sends its messages to the step after it, and they may
    #: be transferred during the visits. That step must read no messages, and it and the visits
    #: must not depend on each other.
    overlaps_previous_step: bool = False


@dataclass(frozen=True)
class RotationPhase:
    """The part of a rotation between two exchanges. See `lexweave.engine.rotation`."""

    rotation: Rotation
    phase_index: int
    is_last: bool
    #: Whether the worker computes during each exchange.
    overlaps_transfers: bool


#: Actions with no exchange between them. Messages sent in one stage are read in the next.
Stage = list[Step | RotationPhase]
#: One chain of actions for each `run` or `defer`. The steps of a chain are separated by exchanges.
Plan = Sequence[Sequence[Step | Rotation]]


@dataclass(frozen=True)
class Placement:
    """The assignment of a contiguous range of shards to each worker."""

    shard_count: int
    worker_count: int
    _offsets: list[int] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        ranks = range(self.worker_count + 1)
        offsets = [rank * self.shard_count // self.worker_count for rank in ranks]
        object.__setattr__(self, "_offsets", offsets)

    def get_worker_shards(self, rank: int) -> range:
        return range(self._offsets[rank], self._offsets[rank + 1])

    def split_into_stages(self, plan: Plan, overlaps_transfers: bool = False) -> list[Stage]:
        """Return the actions of `plan`, split wherever the workers must exchange data.

        With `overlaps_transfers`, a rotation has twice the exchanges, the same `Worker` must run
        all stages, and the runtime must call `Worker.run_deferred_visits` during each exchange.
        """
        stages: list[Stage] = [[]]
        for chain in plan:
            for i, action in enumerate(chain):
                if isinstance(action, Rotation):
                    self._append_rotation(stages, action, overlaps_transfers)
                    continue
                if i and isinstance(chain[i - 1], Step):
                    stages.append([])
                stages[-1].append(action)
        return stages

    def _append_rotation(
        self, stages: list[Stage], rotation: Rotation, overlaps_transfers: bool
    ) -> None:
        is_distributed = self.worker_count > 1
        overlaps_transfers &= is_distributed
        exchange_count = self.worker_count * (1 + overlaps_transfers) if is_distributed else 0
        # Without overlap, messages are sent as late as possible, so that no stage has to keep them.
        is_step_delayed = rotation.overlaps_previous_step and not overlaps_transfers
        delayed_steps = [stages[-1].pop()] if is_step_delayed else []
        for index in range(exchange_count + 1):
            if index:
                stages.append([])
            phase = RotationPhase(rotation, index, index == exchange_count, overlaps_transfers)
            stages[-1].append(phase)
        if is_distributed:
            stages[-2] += delayed_steps
        elif delayed_steps:
            stages[-1] += delayed_steps
            stages.append([])
