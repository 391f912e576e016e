"""CSV for a spreadsheet, and alerts in that form."""

import csv
import io
import time
from collections.abc import Iterable, Iterator, Sequence
from sqlite3 import Row

from flask import Response

from edge_tools.hub.store import UNDONE
from edge_tools.labels.tables import as_text

TEXTS = ("device", "camera", "kind", "reason", "area", "rule", "bundle", "id")
ADDED = ("label", "title", "severity", "acknowledged_by")  # older columns keep their places
COLUMNS = ("time", *TEXTS, "seconds", "score", "box", "verdict", *ADDED, "interrupted")


def csv_response(
    name: str, columns: Sequence[str], batches: Iterable[Iterable[list[object]]]
) -> Response:
    """A download that is written a batch of rows at a time."""

    def chunks() -> Iterator[bytes]:
        yield ",".join(columns).encode("utf-8-sig") + b"\r\n"  # the mark tells Excel the encoding
        for rows in batches:
            text = io.StringIO()
            csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
            yield text.getvalue().encode()

    headers = {"Content-Disposition": f"attachment; filename={name}"}
    return Response(chunks(), mimetype="text/csv", headers=headers)


def alerts_csv(batches: Iterable[list[Row]]) -> Response:
    return csv_response("alerts.csv", COLUMNS, (map(_cells, rows) for rows in batches))


def _cells(row: Row) -> list[object]:
    return [
        time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(row["time"])),
        *(as_text(row[column] or "") for column in TEXTS),
        None if row["seconds"] is None else round(row["seconds"], 1),
        round(row["score"], 2),
        row["box"],
        None if row["verdict"] == UNDONE else row["verdict"],
        *(as_text(row[column] or "") for column in ADDED),
        row["interrupted"],
    ]
