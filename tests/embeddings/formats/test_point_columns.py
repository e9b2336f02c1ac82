"""Select the keys and the coordinates of a table of points."""

import pandas as pd
import pytest

from lexweave import InputError
from tests.embeddings.formats.helpers import POINTS, read_points

POINT_FRAME = pd.DataFrame(
    {"x": [1, 3, -5], "city": list("abc"), "notes": ["ok", "", "see b"], "y": [2.5, 4.5, 6.5]}
)


@pytest.mark.parametrize("source_type", ["csv", "parquet", "pandas"])
def test_columns_are_selected_by_name_or_number(tmp_path, source_type):
    source = POINT_FRAME if source_type == "pandas" else tmp_path / f"points.{source_type}"
    if source_type != "pandas":
        getattr(POINT_FRAME, f"to_{source_type}")(source, index=False)
    assert read_points(source, id_column="city", columns=["x", "y"]) == POINTS
    assert read_points(source, id_column="2", columns="1,4") == POINTS
    with pytest.raises(InputError, match=r"column 2 \('city'\) does not hold numbers.*columns"):
        read_points(source)
    with pytest.raises(InputError, match=r"no column 'z' .*'x', 'city', 'notes', 'y'"):
        read_points(source, columns="x,z")


@pytest.mark.parametrize("index_name", [None, "term"])
def test_pandas_index_supplies_keys(index_name):
    assert read_points(pd.DataFrame(POINTS).T.rename_axis(index_name)) == POINTS


def test_init_table_uses_selected_column_names(write_file):
    centres_path = write_file("centres.csv", "y,x\n7,8\n")
    options = {"id_column": "city", "columns": "x,y", "init": centres_path, "iterations": 0}
    assert read_points(POINT_FRAME, 1, **options)["a"] == [8, 7]
