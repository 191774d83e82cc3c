"""Results streamed to JSON, JSON Lines, CSV or Parquet.

A record is some fields and the faces that belong to them:

    fields = {"frame": int, "time": float, "status": str}  # any value may also be None
    encoding = encoding_for(path)(fields, Columns(model.layout, tracked=True))
    with open_table(path, encoding) as table:
        table.write((0, 0.0, "ok"), faces)

A path of None stands for standard output. JSON has an object for each record, with its faces in a list. CSV
and Parquet have a row for each face, and one for a record without any.

However the block ends, the records so far are left as a valid file, which is marked as unfinished unless the
block succeeded. After a kill or on a full disk, `resume` finds the last whole record and goes on from there.
"""

from lineament.results.columns import Columns
from lineament.results.records import readable
from lineament.results.writer import FORMATS, Table, encoding_for, open_table

__all__ = ["FORMATS", "Columns", "Table", "encoding_for", "open_table", "readable"]
