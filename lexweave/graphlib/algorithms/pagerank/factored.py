"""Distributed PageRank on graphs with the weights `X @ X.T - diag(loops)`.

The rows of X, which are the vertices, are sharded. Each column has a key, and the key's owner sums
the column over all shards. One iteration sends `X.T @ flow` to the owners, which reply with the
totals, so the quadratic product is never formed.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lexweave.engine.collectives import routes
from lexweave.engine.driver import Engine
from lexweave.engine.plan import Step, step, writes
from lexweave.engine.shard import Shard
from lexweave.graphlib.algorithms.pagerank.formulas import compute_next_rank, invert_out_weights
from lexweave.kernels.csr import CsrArrays

#: The shard array that holds the result: float64 (vertex_count,), summing to 1 in each graph.
RANKS = "factored_pagerank.ranks"
_ROWS, _WALK = "factored_pagerank.rows", "factored_pagerank.walk"
_CLIENT_ROUTE, _OWNER_ROUTE = "factored_pagerank.client", "factored_pagerank.owner"


class FactorRows(NamedTuple):
    """One shard's vertices."""

    #: float64 (vertex_count, column_count). The column indices are local to the shard.
    matrix: CsrArrays
    #: int64 (vertex_count,), in [0, graph_count). Two graphs must not share a column key.
    graph_ids: np.ndarray
    #: float64 (vertex_count,): the self-loop weights to subtract, and the teleport weights.
    loops: np.ndarray
    teleport: np.ndarray


class _Walk(NamedTuple):
    """Both are float64 (vertex_count,). `teleport` sums to 1 in each graph."""

    teleport: np.ndarray
    inverse_out_weights: np.ndarray


class _IterationTotals(NamedTuple):
    """Both are float64 (graph_count,)."""

    dangling_mass: np.ndarray
    rank_change: np.ndarray


def compute_factored_pagerank(
    engine: Engine,
    columns: Step,
    rows: Step,
    graph_count: int,
    damping: float,
    tolerance: float,
    max_iterations: int = 200,
) -> None:
    """Store each shard's ranks as `shard[RANKS]`.

    Parameters
    ----------
    columns : `(shard, *args)` returns the int64 (column_count,) hash keys of the shard's columns,
        and a float64 value for each, such as a document frequency
    rows : `(shard, column_totals, *args)` returns `FactorRows`, given the sums of those values
        over all shards
    tolerance : iteration stops when the L1 change in the ranks of every graph is at most this
    """
    teleport_totals = engine.run(
        columns.wrap_in(_send_column_keys),
        step(_receive_column_keys),
        rows.wrap_in(_store_rows, graph_count),
    )
    totals = engine.run(
        step(_send_unit_flow),
        step(_reply_with_totals),
        step(_initialize_walk, np.sum(teleport_totals, axis=0)),
    )
    dangling_mass = np.sum(totals, axis=0)
    for _ in engine.progress.track(range(max_iterations), "ranking"):
        totals = engine.run(
            step(_send_rank_flow),
            step(_reply_with_totals),
            step(_update_ranks, dangling_mass, damping),
        )
        dangling_mass, rank_change = np.sum(totals, axis=0)
        if rank_change.max() <= tolerance:
            break
    engine.drop(_ROWS, _WALK, _CLIENT_ROUTE, _OWNER_ROUTE)


@writes(_CLIENT_ROUTE)
def _send_column_keys(
    shard: Shard, get_columns: Callable[..., tuple[np.ndarray, np.ndarray]], *args: Any
) -> None:
    shard[_CLIENT_ROUTE] = routes.send_keys(shard, *get_columns(shard, *args))


@writes(_OWNER_ROUTE)
def _receive_column_keys(shard: Shard) -> None:
    route, _, [values] = routes.receive_keys(shard)
    shard[_OWNER_ROUTE] = route
    totals = np.bincount(route.indices, values, route.owned_count).astype(np.float64, copy=False)
    routes.send_to_clients(shard, route, totals)


@writes(_ROWS)
def _store_rows(
    shard: Shard, graph_count: int, create_rows: Callable[..., FactorRows], *args: Any
) -> np.ndarray:
    column_totals = routes.receive_from_owners(shard, shard[_CLIENT_ROUTE])
    shard[_ROWS] = rows = create_rows(shard, column_totals, *args)
    return np.bincount(rows.graph_ids, rows.teleport, graph_count)


def _send_flow(shard: Shard, flow: np.ndarray) -> None:
    rows: FactorRows = shard[_ROWS]
    matrix = rows.matrix.to_scipy()
    routes.send_to_owners(shard, shard[_CLIENT_ROUTE], matrix.T @ flow)
    shard.record_progress(work=matrix.nnz)


def _send_unit_flow(shard: Shard) -> None:
    """The graphs are symmetric, so the inflow from a unit flow is each vertex's outgoing weight."""
    rows: FactorRows = shard[_ROWS]
    _send_flow(shard, np.ones(len(rows.loops)))


def _send_rank_flow(shard: Shard) -> None:
    walk: _Walk = shard[_WALK]
    _send_flow(shard, shard[RANKS] * walk.inverse_out_weights)


def _reply_with_totals(shard: Shard) -> None:
    route: routes.OwnerRoute = shard[_OWNER_ROUTE]
    routes.send_to_clients(shard, route, routes.reduce_from_clients(shard, route))


def _receive_inflow(shard: Shard, rows: FactorRows) -> np.ndarray:
    """Return `X @ X.T @ flow`, which includes the self-loops."""
    return rows.matrix.to_scipy() @ routes.receive_from_owners(shard, shard[_CLIENT_ROUTE])


@writes(_WALK, RANKS)
def _initialize_walk(shard: Shard, teleport_totals: np.ndarray) -> np.ndarray:
    """Start at the teleport distribution. Return the dangling mass of each graph."""
    rows: FactorRows = shard[_ROWS]
    teleport = rows.teleport / teleport_totals[rows.graph_ids]
    inverse_out_weights = invert_out_weights(_receive_inflow(shard, rows), rows.loops)
    shard[_WALK] = _Walk(teleport, inverse_out_weights)
    shard[RANKS] = teleport.copy()
    return np.bincount(rows.graph_ids, teleport * (inverse_out_weights == 0), len(teleport_totals))


@writes(RANKS)
def _update_ranks(shard: Shard, dangling_mass: np.ndarray, damping: float) -> _IterationTotals:
    rows: FactorRows = shard[_ROWS]
    walk: _Walk = shard[_WALK]
    previous_ranks: np.ndarray = shard[RANKS]
    loop_flow = rows.loops * previous_ranks * walk.inverse_out_weights
    inflow = np.maximum(_receive_inflow(shard, rows) - loop_flow, 0)
    ranks = compute_next_rank(inflow, dangling_mass[rows.graph_ids], walk.teleport, damping)
    shard[RANKS] = ranks
    graph_count = len(dangling_mass)
    return _IterationTotals(
        np.bincount(rows.graph_ids, ranks * (walk.inverse_out_weights == 0), graph_count),
        np.bincount(rows.graph_ids, np.abs(ranks - previous_ranks), graph_count),
    )
