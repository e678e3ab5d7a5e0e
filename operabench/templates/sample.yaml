# The sample study: rendered footage and small budgets. Its tables show only that the pipeline works.
faces:
  detector: cascade  # For footage that you add. Rendered clips bring their own keypoints.
forging:
  crf: 23

datasets:
  plain:
    role: pretrain
    render: {style: plain, identities: 8, seconds: 2.5, seed: 1}
    forge: [mouth-redraw, portrait-puppet]
  opera:
    role: target
    render: {style: opera, identities: 8, seconds: 4.0, seed: 2}
    forge: [mouth-redraw, portrait-puppet]

protocols:
  main:
    split: {kind: strict, folds: 4, val: 0.5}
    frames: {count: 30}
    seeds: [0]

recipes:
  han-plain:
    detector: han-visual
    train_on: pretrain
    size: 80
    epochs: 2
    batch: 16
    lr: 0.001
  han-robust:
    detector: han-visual
    train_on: pretrain
    start_from: han-plain
    size: 80
    epochs: 1
    batch: 16
    lr: 0.0005
    augment: true
  han:
    detector: han-visual
    start_from: han-robust
    size: 80
    epochs: 1
    epoch_size: 320
    batch: 16
    lr: 0.0005
    augment: true
  sdda:
    detector: sdda
    size: 48
    epochs: 2
    batch: 32
    lr: 0.001

runs:
  main: [han-plain, han-robust, han, sdda]

conditions:
  families: [jpeg, noise]
  levels: [3]

ablations:
  robust-training: [han-plain, han-robust]
  fine-tuning: [han-robust, han]

# Which recipe fills each row of the papers' tables.
papers:
  han:
    plain: han-plain
    robust: han-robust
    tuned: han
    backbones: {EfficientNet: han-plain}
    training: {augmented: han-robust}
    tuned_backbones: {EfficientNet: han}
    modalities: {Visual: han}
  sdda:
    full: sdda
