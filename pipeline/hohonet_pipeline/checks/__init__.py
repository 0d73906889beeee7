"""What looks at the pipeline from outside: lineage, the doctor, the nightly and the benchmark."""
