# The quick study: your own datasets, at budgets for a CPU. `operabench add` fills in `datasets`.
faces:
  detector: insightface
  models: buffalo_l
forging:
  crf: 23

datasets: {}

protocols:
  main:
    split: {kind: strict, folds: 5}
    frames: {count: 32}
    seeds: [0]

recipes:
  han-plain:  # Stage A
    detector: han-visual
    train_on: pretrain
    size: 128
    epochs: 3
    epoch_size: 1024
    lr: 0.0005
  han-robust:  # Stage B
    detector: han-visual
    train_on: pretrain
    start_from: han-plain
    size: 128
    epochs: 2
    epoch_size: 512
    lr: 0.0002
    augment: true
    adversarial_weight: 0.5
  han:  # Stage C
    detector: han-visual
    start_from: han-robust
    size: 128
    epochs: 3
    epoch_size: 512
    lr: 0.0005
    augment: true
  sdda:
    detector: sdda
    size: 96
    epochs: 4
    epoch_size: 256
    batch: 32
    lr: 0.001
  sdda-wo-f:
    detector: sdda
    without: frequency
    size: 96
    epochs: 4
    epoch_size: 256
    batch: 32
    lr: 0.001

runs:
  main: [han-plain, han-robust, han, sdda, sdda-wo-f]

conditions:
  families: [jpeg, blur, noise, contrast, resize]
  levels: [3]

ablations:
  robust-training: [han-plain, han-robust]
  fine-tuning: [han-robust, han]
  sdda-branches: [sdda, sdda-wo-f]
