"""Render `report.html`, a self-contained page that shows what `build` learned."""

from collections.abc import Mapping
from typing import Any

from lexweave.report import charts, templating
from lexweave.report.build_report_data import ReportData


def write_report(
    path: str,
    model_name: str,
    counts: Mapping[str, int],
    details: Mapping[str, Any],
    data: ReportData,
) -> None:
    """Write the page. `counts` and `details` are the entries of the model's manifest."""
    losses = [epoch["loss"] for epoch in details.get("epochs", ())]
    templating.write_page(
        path,
        "build_report.html.jinja",
        model_name=model_name,
        counts=counts,
        matched_fraction=details["network"]["share_matched"],
        drift=details.get("init"),
        losses=losses,
        loss_chart=charts.compute_line_chart(losses) if losses else None,
        map_size=charts.MAP_SIZE,
        **data._asdict(),
    )
