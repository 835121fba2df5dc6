# Snakemake applies this profile by itself. Work that a kill cut short resumes from the journal.
rerun-incomplete: true
# avtempo holds a lock of its own on the results folder, which a kill does not leave behind.
nolock: true
# The other scheduler starts a solver each time that a job ends, and chooses no better among our few jobs.
scheduler: greedy
