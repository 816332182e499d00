package manifest

import (
	"fmt"

	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// object is a node of an Avro schema. The encoders write fields in the order given here.
type object = map[string]any

func entrySchema(version int, spec *metadata.Spec) string {
	var file []object
	if version >= 2 {
		file = append(file, required(134, "content", "int"))
	}
	file = append(file, required(100, "file_path", "string"), required(101, "file_format", "string"),
		required(102, "partition", partitionType(spec)), required(103, "record_count", "long"),
		required(104, "file_size_in_bytes", "long"))
	if version == 1 {
		file = append(file, required(105, "block_size_in_bytes", "long"))
	}
	file = append(file,
		optional(108, "column_sizes", byColumn(117, "long")),
		optional(109, "value_counts", byColumn(119, "long")),
		optional(110, "null_value_counts", byColumn(121, "long")),
		optional(137, "nan_value_counts", byColumn(138, "long")),
		optional(125, "lower_bounds", byColumn(126, "bytes")),
		optional(128, "upper_bounds", byColumn(129, "bytes")),
		optional(131, "key_metadata", "bytes"),
		optional(132, "split_offsets", array(133, "long")))
	if version >= 2 {
		file = append(file, optional(135, "equality_ids", array(136, "int")))
	}
	file = append(file, optional(140, "sort_order_id", "int"))
	if version >= 2 {
		file = append(file, optional(143, "referenced_data_file", "string"))
	}
	if version >= 3 {
		file = append(file, optional(142, "first_row_id", "long"), optional(144, "content_offset", "long"),
			optional(145, "content_size_in_bytes", "long"))
	}
	entry := []object{required(0, "status", "int")}
	if version == 1 {
		entry = append(entry, required(1, "snapshot_id", "long"))
	} else {
		entry = append(entry, optional(1, "snapshot_id", "long"), optional(3, "sequence_number", "long"),
			optional(4, "file_sequence_number", "long"))
	}
	entry = append(entry, required(2, "data_file", record("r2", file...)))
	return string(metadata.JSON(record("manifest_entry", entry...)))
}

func listSchema(version int) string {
	fields := []object{
		required(500, "manifest_path", "string"),
		required(501, "manifest_length", "long"),
		required(502, "partition_spec_id", "int"),
	}
	count := optional
	if version >= 2 {
		count = required
		fields = append(fields, required(517, "content", "int"), required(515, "sequence_number", "long"),
			required(516, "min_sequence_number", "long"))
	}
	summary := record("r508",
		required(509, "contains_null", "boolean"), optional(518, "contains_nan", "boolean"),
		optional(510, "lower_bound", "bytes"), optional(511, "upper_bound", "bytes"))
	fields = append(fields, required(503, "added_snapshot_id", "long"), count(504, "added_files_count", "int"),
		count(505, "existing_files_count", "int"), count(506, "deleted_files_count", "int"),
		count(512, "added_rows_count", "long"), count(513, "existing_rows_count", "long"),
		count(514, "deleted_rows_count", "long"), optional(507, "partitions", array(508, summary)),
		optional(519, "key_metadata", "bytes"))
	if version >= 3 {
		fields = append(fields, optional(520, "first_row_id", "long"))
	}
	return string(metadata.JSON(record("manifest_file", fields...)))
}

func record(name string, fields ...object) object {
	return object{"type": "record", "name": name, "fields": fields}
}

func required(id int, name string, t any) object {
	return object{"field-id": id, "name": name, "type": t}
}

func optional(id int, name string, t any) object {
	return object{"field-id": id, "name": name, "type": []any{"null", t}, "default": nil}
}

func array(id int, items any) object {
	return object{"type": "array", "items": items, "element-id": id}
}

func byColumn(keyID int, value string) object {
	pair := record(fmt.Sprintf("k%d_v%d", keyID, keyID+1), required(keyID, "key", "int"),
		required(keyID+1, "value", value))
	return object{"type": "array", "logicalType": "map", "items": pair}
}
