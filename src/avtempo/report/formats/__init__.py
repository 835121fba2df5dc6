"""What the report knows about particular benchmarks. A format with no module here gets all the rest."""
