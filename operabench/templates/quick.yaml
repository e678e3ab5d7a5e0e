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
    scored_crops: 12
    seeds: [0]
  one-class:
    split: {kind: strict, folds: 5}
    frames: {every: 10, windows: false}
    scored_crops: 24
    balanced: true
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
  # The encoders of Han's audio branch, which also work as a detector.
  av-sync-pretrained:
    detector: av-sync
    train_on: pretrain
    epochs: 15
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
    epoch_size: 256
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
    dropout: 0.2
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
  # OperaBench's own detectors. Those named -blends train without true fakes.
  lip-texture: {detector: lip-texture}
  lip-texture-blends: {detector: lip-texture, true_fakes: false}
  mouth-blends: &mouth {detector: mouth, train_on: both, epochs: 1, epoch_size: 1152}
  dynamics-blends: &dynamics {detector: dynamics, train_on: both, epochs: 1, epoch_size: 640}
  mouth-dynamics-blends: &both
    {detector: mouth-dynamics, train_on: both, start_from: mouth-blends, dynamics_from: dynamics-blends}
  mouth: {<<: *mouth, true_fakes: true}
  dynamics: {<<: *dynamics, true_fakes: true}
  mouth-dynamics: {<<: *both, true_fakes: true, start_from: mouth, dynamics_from: dynamics}
  # SDDA and its variants. All one-class recipes get 40 updates of 16 crops.
  ae-cnn: &baseline
    detector: ae-cnn
    train_on: both
    size: 64
    epochs: 2
    epoch_size: 320
    batch: 16
    statistics_crops: 96
    lr: 0.001
  sdda: &sdda {<<: *baseline, detector: sdda}
  sdda-wo-f: {<<: *sdda, without: frequency}
  sdda-wo-sd: {<<: *sdda, without: lsd}
  sdda-wo-pd: {<<: *sdda, without: gpd}
  sdda-wo-rd: {<<: *sdda, without: lrd}
  sdda-wo-td: {<<: *sdda, without: tcd}
  sdda-frozen: {<<: *sdda, targets: frozen}
  sdda-standard: {<<: *sdda, spectrum: standard}
  sdda-resnet: {<<: *sdda, targets: resnet18.a1_in1k}
  sdda-two-sided: {<<: *sdda, two_sided: true}
  sdda-untrained: {<<: *sdda, epochs: 0}
  sdda-alpha-1: {<<: *sdda, alpha: 0.1}
  sdda-alpha-9: {<<: *sdda, alpha: 0.9}
  # SDDA's other baselines.
  deep-svdd: &deep-svdd {<<: *baseline, detector: deep-svdd, width: 16, warm_up_steps: 20}
  ganomaly: &ganomaly {<<: *baseline, detector: ganomaly, width: 16}
  anogan: &anogan {<<: *baseline, detector: anogan, size: 32, width: 16, search_steps: 20}
  draem: &draem {<<: *baseline, detector: draem, width: 8}
  patchcore: {<<: *baseline, detector: patchcore, backbone: resnet18, epochs: 0, coreset: 0.05}
  fastflow: &fastflow {<<: *baseline, detector: fastflow, depth: 2}
  cutpaste: &cutpaste {<<: *baseline, detector: cutpaste, statistics_crops: 256}
  reverse-distillation: &reverse-distillation
    {<<: *baseline, detector: reverse-distillation, backbone: resnet18, lr: 0.005}
  cflow: &cflow {<<: *baseline, detector: cflow, backbone: resnet18, depth: 2}
  diffusion-ad: &diffusion-ad {<<: *baseline, detector: diffusion-ad, size: 32, width: 8, segmenter_lr: 0.001}
  fatnet-style: &fatnet {<<: *baseline, detector: fatnet-style, width: 48, depth: 2}
  fatnet-style-supervised: {<<: *fatnet, true_fakes: true}
  # CLIP is slow on a CPU, so it gets six updates.
  repdfd: {detector: repdfd, train_on: both, clip: ViT-B-32-quickgelu, epochs: 1, epoch_size: 48, batch: 8}
  # The same trainings at their last epoch, which no validation fake has chosen.
  sdda-last: {<<: *sdda, choose_epoch: false}
  ae-cnn-last: {<<: *baseline, choose_epoch: false}
  deep-svdd-last: {<<: *deep-svdd, choose_epoch: false}
  ganomaly-last: {<<: *ganomaly, choose_epoch: false}
  anogan-last: {<<: *anogan, choose_epoch: false}
  draem-last: {<<: *draem, choose_epoch: false}
  fastflow-last: {<<: *fastflow, choose_epoch: false}
  cutpaste-last: {<<: *cutpaste, choose_epoch: false}
  reverse-distillation-last: {<<: *reverse-distillation, choose_epoch: false}
  cflow-last: {<<: *cflow, choose_epoch: false}
  diffusion-ad-last: {<<: *diffusion-ad, choose_epoch: false}
  fatnet-style-last: {<<: *fatnet, choose_epoch: false}

runs:
  main:
    [han, han-neither, han-augmented, han-pgd, han-visual, han-audio, han-motion, han-features, resnet-plain, vit-plain,
     mesonet, sbi, layernorm-tuned, lip-texture, lip-texture-blends, mouth-dynamics, mouth-dynamics-blends]
  one-class:
    [sdda, sdda-wo-f, sdda-wo-sd, sdda-wo-pd, sdda-wo-rd, sdda-wo-td, sdda-frozen, sdda-standard, sdda-untrained,
     sdda-alpha-1, sdda-alpha-9, ae-cnn, deep-svdd, ganomaly, anogan, draem, patchcore, fastflow, cutpaste,
     reverse-distillation, cflow, diffusion-ad, fatnet-style, fatnet-style-supervised, repdfd, sdda-resnet,
     sdda-two-sided, sdda-last, ae-cnn-last, deep-svdd-last, ganomaly-last, anogan-last, draem-last, fastflow-last,
     cutpaste-last, reverse-distillation-last, cflow-last, diffusion-ad-last, fatnet-style-last]

conditions:
  protocols: [main]
  families: [jpeg, blur, noise, contrast, resize, chroma, blocks, crf]
  levels: [3]
  family_levels: {crf: [2]}
  attacks: [2]
  attack_crops: 1
  clean_only:
    [han-plain, han-augmented, han-pgd, av-sync-pretrained, av-sync, han-audio, han-motion, han-features, resnet-plain,
     vit-plain, sbi, layernorm-tuned, lip-texture-blends, mouth, mouth-blends, dynamics, dynamics-blends]

ablations:
  robust-training: [han-neither, han-augmented, han-pgd, han-robust]
  fine-tuning: [han-robust, han-visual]
  backbone: [han-plain, resnet-plain, vit-plain]
  modalities: [han-visual, han-audio, han-motion, han]
  fusion: [han, han-features]
  mouth-and-dynamics: [mouth-dynamics, mouth, dynamics, mouth-dynamics-blends]
  sdda-parts: [sdda, sdda-wo-f, sdda-wo-sd, sdda-wo-pd, sdda-wo-rd, sdda-wo-td]
  sdda-controls: [sdda, sdda-untrained, sdda-frozen, sdda-resnet, sdda-standard, sdda-two-sided]

# Which recipe fills each row of the papers' tables.
papers:
  han:
    plain: han-neither
    robust: han-robust
    tuned: han
    backbones: {EfficientNet: han-plain, ResNet-18: resnet-plain, ViT-Tiny: vit-plain}
    baselines: {MesoNet: mesonet}
    training: {neither: han-neither, augmented: han-augmented, pgd: han-pgd, both: han-robust}
    tuned_backbones: {EfficientNet: han}
    modalities: {Visual: han-visual, Visual+Audio: han-audio, Visual+Motion: han-motion, Visual+Audio+Motion: han}
  sdda:
    full: sdda
    untrained: sdda-untrained
    baselines:
      {AE-CNN: ae-cnn, DeepSVDD: deep-svdd, GANomaly: ganomaly, AnoGAN: anogan, DRAEM: draem, PatchCore: patchcore,
       FastFlow: fastflow, CutPaste: cutpaste, Reverse Distillation: reverse-distillation, CFlow: cflow,
       DiffusionAD: diffusion-ad, FATNet-style: fatnet-style, RepDFD: repdfd}
    supervised: {FATNet-style: fatnet-style-supervised}
    ablations: {wo-F: sdda-wo-f, wo-SD: sdda-wo-sd, wo-PD: sdda-wo-pd, wo-RD: sdda-wo-rd, wo-TD: sdda-wo-td}
    alphas: [sdda-alpha-1, sdda-alpha-9]
