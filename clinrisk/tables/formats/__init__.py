"""The file formats that `read_table` understands."""
