"""One module per kind of stage. Each has a `run(workspace, study, ...)`."""
