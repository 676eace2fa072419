# Snakemake applies this profile whenever it runs the Snakefile beside this folder. A workflow that
# uses genbounds as a module keeps its own settings.
rerun-triggers: mtime # An edited rule must not rerun a job whose key says that it is up to date.
nolock: true # A kill would leave Snakemake's lock behind. genbounds has locks that end with it.
ignore-incomplete: true # Every write is atomic, so a file that exists is whole.
keep-going: true # One failed analysis must not cost a study its other tables.
