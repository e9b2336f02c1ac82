"""The second stage of loading a graph: give every vertex a shard and a row.

The distinct ids that a shard read are no more than its edges, which also move in one exchange.
"""

from typing import NamedTuple

import numpy as np

from lexweave.engine.collectives import routes
from lexweave.engine.driver import Engine
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.edge_input import INPUT_IDS, InputIds
from lexweave.graphlib.graph import KEYS
from lexweave.kernels.arrays import TEXT

#: The shard array that `locate_input_ids` stores, a `Locations`.
LOCATIONS = "loading.locations"
_CLIENT_ROUTE, _OWNED_ROWS = "loading.id_route", "loading.owned_rows"


class ShardVertices(NamedTuple):
    vertex_count: int
    #: int64 (hub_count,), ascending.
    hub_rows: np.ndarray


class Locations(NamedTuple):
    """Where the vertices of a shard's `INPUT_IDS` are."""

    #: int64 (id_count,): `shard << row_bits | row`.
    locations: np.ndarray
    #: int64 (hub_id_count,): the ids that are hubs, as indices into `locations`.
    hub_id_indices: np.ndarray


class _OwnedRows(NamedTuple):
    route: routes.OwnerRoute
    hub_rows: np.ndarray


def assign_vertex_rows(
    engine: Engine, has_string_ids: bool, hub_degree_threshold: float
) -> list[ShardVertices]:
    """Replace the shard arrays `INPUT_IDS` by `KEYS`, the ids that each shard owns.

    Rows are in the order of the ids, so they do not depend on the order of the input. A vertex
    with more than `hub_degree_threshold` outgoing edges in the input is a hub.
    """
    return engine.run(step(_send_ids, has_string_ids), step(_store_keys, hub_degree_threshold))


def locate_input_ids(engine: Engine, row_bits: int) -> None:
    """Store `LOCATIONS`, after `assign_vertex_rows`. Every row fits in `row_bits` bits."""
    engine.defer(step(_send_rows), step(_store_locations, row_bits))


@writes(INPUT_IDS, _CLIENT_ROUTE)
def _send_ids(shard: Shard, has_string_ids: bool) -> None:
    input_ids: InputIds = shard.pop(INPUT_IDS)
    ids = input_ids.ids.cast(TEXT) if has_string_ids else input_ids.ids
    # The degrees only select the hubs, so float32 is exact enough.
    shard[_CLIENT_ROUTE] = routes.send_keys(shard, ids, input_ids.out_degrees.astype(np.float32))


@writes(KEYS, _OWNED_ROWS)
def _store_keys(shard: Shard, hub_degree_threshold: float) -> ShardVertices:
    route, keys, [partial_degrees] = routes.receive_keys(shard)
    out_degrees = np.bincount(route.indices, partial_degrees, len(keys))
    hub_rows = np.flatnonzero(out_degrees > hub_degree_threshold)
    shard[KEYS] = keys
    shard[_OWNED_ROWS] = _OwnedRows(route, hub_rows)
    return ShardVertices(len(keys), hub_rows)


@writes(_OWNED_ROWS)
def _send_rows(shard: Shard) -> None:
    """Reply with each id's row or, for a hub, its complement."""
    owned: _OwnedRows = shard.pop(_OWNED_ROWS)
    rows = np.arange(owned.route.owned_count, dtype=np.int32)
    rows[owned.hub_rows] = ~owned.hub_rows
    routes.send_to_clients(shard, owned.route, rows)


@writes(_CLIENT_ROUTE, LOCATIONS)
def _store_locations(shard: Shard, row_bits: int) -> None:
    route: routes.ClientRoute = shard.pop(_CLIENT_ROUTE)
    assert route.order is not None
    rows = routes.receive_from_owners(shard, route._replace(order=None))
    hub_replies = np.flatnonzero(rows < 0)
    rows[hub_replies] = ~rows[hub_replies]
    sent_locations = np.repeat(np.arange(shard.shard_count) << row_bits, np.diff(route.offsets))
    sent_locations |= rows
    locations = np.empty_like(sent_locations)
    locations[route.order] = sent_locations
    shard[LOCATIONS] = Locations(locations, route.order[hub_replies])
