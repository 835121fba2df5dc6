"""The work of each rule: paths in, Parquet out."""
