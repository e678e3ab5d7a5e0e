# `operabench add` fills in `datasets`. `operabench detectors NAME` lists a detector's parameters.
# The recipes take their papers' budgets. `operabench run --dry-run` says how long those take here.
faces:
  detector: insightface
  models: buffalo_l
forging: {}

datasets: {}

protocols:
  main:
    split: {kind: strict, folds: 5, rotate: false}
    frames: {count: 32}
    seeds: [0]

