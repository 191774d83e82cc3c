"""Results streamed to JSON, JSON Lines, CSV or Parquet.

A record is some leading fields and the faces that belong to them:

    check_table(path, overwrite=False)  # optional: the errors of open_table, before any long work
    fields = {"frame": int, "time": float, "status": str}  # any value may also be None
    with open_table(path, model.layout, fields, tracked=True) as table:
        table.write((0, 0.0, "ok"), faces)

The path's suffix chooses the format. A path of None stands for standard output, as JSON unless `format` says
otherwise. JSON has an object for each record, with its faces in a list. CSV and Parquet have a row for each
face, and one for a record without any. Head pose is added where the layout gives one.

However the block ends, the records so far are left as a valid file. After a kill or on a full disk,
`resume=True` finds the last whole record and goes on from there.
"""

from lineament.results.records import readable
from lineament.results.writer import FORMATS, TableWriter, check_table, open_table

__all__ = ["FORMATS", "TableWriter", "check_table", "open_table", "readable"]
