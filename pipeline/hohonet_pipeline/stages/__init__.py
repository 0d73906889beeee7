"""One module per kind of stage in dvc.yaml: a `Plan`, and a plain function `run(plan)`."""
