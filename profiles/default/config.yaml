# Snakemake applies this profile by itself. Work that a kill cut short resumes from the journal.
rerun-incomplete: true
