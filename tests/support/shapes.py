"""Parquet files with spatial columns, which PyArrow writes for GeoArrow's types."""

import json
import struct

import pyarrow as pa
import pyarrow.parquet as pq


class Wkb(pa.ExtensionType):
    def __init__(self, **parameters):
        self.parameters = parameters
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return json.dumps(self.parameters).encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, _storage, serialized):
        return cls(**json.loads(serialized))


def write_points(path, first, **parameters):
    """Writes three rows, one of them null, with Parquet's own type and no footer keys."""
    points = [struct.pack("<BIdd", 1, 1, first + n, -n) for n in range(2)] + [None]
    shapes = pa.ExtensionArray.from_storage(Wkb(**parameters), pa.array(points, pa.binary()))
    rows = pa.table({"id": range(first, first + 3), "shape": shapes})
    pq.write_table(rows, path, store_schema=False)


def shape_type(path):
    return pq.ParquetFile(path).schema.column(1).logical_type.to_json()


def has_byte_bounds(path):
    """Parquet defines no order for shapes, so a reader could only be misled by such bounds."""
    statistics = pq.read_metadata(path).row_group(0).column(1).statistics
    return statistics is not None and statistics.has_min_max
