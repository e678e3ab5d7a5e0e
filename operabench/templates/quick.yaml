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
  # Han's stage A, and stage B with and without each of its two parts.
  han-plain: &stage-a
    detector: han-visual
    train_on: pretrain
    size: 128
    epochs: 3
    epoch_size: 1024
    lr: 0.0005
  han-robust: &stage-b
    detector: han-visual
    train_on: pretrain
    start_from: han-plain
    size: 128
    epochs: 1
    epoch_size: 768
    lr: 0.0002
    augment: true
    adversarial_weight: 0.5
  han-neither: {<<: *stage-b, augment: false, adversarial_weight: 0.0}
  han-augmented: {<<: *stage-b, adversarial_weight: 0.0}
  han-pgd: {<<: *stage-b, augment: false}
  # The synchrony encoders, which are a detector too.
  av-sync-pretrained:
    detector: av-sync
    train_on: pretrain
    lr: 0.001
  av-sync:
    detector: av-sync
    start_from: av-sync-pretrained
    epochs: 6
    epoch_size: 64
    lr: 0.001
  # Stage C.
  han-visual: &stage-c
    detector: han-visual
    start_from: han-robust
    size: 128
    epochs: 1
    epoch_size: 384
    batch: 16
    lr: 0.0005
    augment: true
  han: &multimodal
    <<: *stage-c
    detector: han-multimodal
    sync_from: av-sync
  han-audio: {<<: *multimodal, branches: [audio]}
  han-motion: {<<: *multimodal, branches: [motion]}
  han-features: {<<: *multimodal, fusion: feature}
  resnet-plain: {<<: *stage-a, backbone: resnet18.a1_in1k}
  vit-plain: {<<: *stage-a, backbone: vit_tiny_patch16_224.augreg_in21k_ft_in1k, lr: 0.0001}
  mesonet:
    detector: mesonet
    size: 128
    epochs: 2
    epoch_size: 1024
  sbi:
    detector: sbi
    backbone: efficientnet_b0.ra_in1k
    size: 128
    epochs: 1
    epoch_size: 512
    batch: 16
    lr: 0.01
  layernorm-tuned:
    detector: layernorm-tuned
    size: 112
    epochs: 1
    epoch_size: 512
    batch: 16
    lr: 0.005
  sdda: &sdda
    detector: sdda
    size: 96
    epochs: 2
    epoch_size: 256
    batch: 32
    lr: 0.001
  sdda-wo-f: {<<: *sdda, without: frequency}

runs:
  main:
    [han, han-neither, han-augmented, han-pgd, han-visual, han-audio, han-motion, han-features, resnet-plain, vit-plain,
     mesonet, sbi, layernorm-tuned, sdda, sdda-wo-f]

conditions:
  families: [jpeg, blur, noise, contrast, resize, chroma, blocks, crf]
  levels: [3]
  attacks: [1, 2, 4]
  attack_crops: 1
  clean_only: [han-plain, av-sync-pretrained, han-audio, han-motion, han-features, resnet-plain, vit-plain, sdda-wo-f]

ablations:
  robust-training: [han-neither, han-augmented, han-pgd, han-robust]
  fine-tuning: [han-robust, han-visual]
  backbone: [han-plain, resnet-plain, vit-plain]
  modalities: [han-visual, han-audio, han-motion, han]
  fusion: [han, han-features]
  sdda-branches: [sdda, sdda-wo-f]
