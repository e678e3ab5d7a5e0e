# The paper-day study: every table of Han 2026 and of SDDA, shortened to an estimated day on eight H100 GPUs.
# `operabench add` says where each dataset is. A run whose datasets have not been added is listed as not run.
note: >-
  This study is shorter than the papers'. In SDDA's half, each model trains on 1.28 million crops instead of up to 1,000
  epochs, is validated 20 times on 4,000 crops, and has three seeds instead of six. That half is scored on clean crops only.
  In Han's half, budgets are fixed numbers of updates, and attacks use four crops of each clip.

faces:
  detector: insightface
  models: buffalo_l
forging:
  crf: 23

datasets:
  faceforensics: {layout: faceforensics, role: pretrain, options: {quality: c23}}
  celeb-df: {layout: celeb-df, role: test}
  wilddeepfake: {layout: wilddeepfake, role: test}
  deeperforensics: {layout: deeperforensics, role: test}
  ffhq: {layout: ffhq, fakes_from: faceforensics}
  forgerynet: {layout: forgerynet, options: {media: image, one_in: "10"}}
  opera: {forge: [wav2lip, sadtalker]}  # Your own footage: OperaDeepfake is not published.

protocols:
  han:  # A dataset with no published split, such as opera, is split strictly.
    pretrain: [faceforensics]
    target: [opera]
    test: [celeb-df, wilddeepfake, deeperforensics]
    split: {kind: official, folds: 4, rotate: true, val: 0.5}
    frames: {count: 32}
    seeds: [0, 1, 2]
  sdda-ff: &one-class  # 6:2:2 by identity.
    target: [faceforensics]
    split: {kind: strict, folds: 5, rotate: false}
    frames: {every: 10, windows: false}
    balanced: true
    seeds: [0, 1, 2]
  sdda-celeb: {<<: *one-class, target: [celeb-df]}
  sdda-ffhq: {<<: *one-class, target: [ffhq], test: [wilddeepfake]}
  sdda-wild: {<<: *one-class, target: [wilddeepfake]}
  sdda-forgerynet: {<<: *one-class, target: [forgerynet], test: [faceforensics, celeb-df]}

recipes:
  han-plain: &stage-a
    detector: han-visual
    train_on: pretrain
    updates: 36000  # Ten epochs of FaceForensics++.
    validations: 10
    validation_crops: 4000
    lr: 0.0002
  han-robust: &stage-b
    detector: han-visual
    train_on: pretrain
    start_from: han-plain
    updates: 18000
    validations: 5
    validation_crops: 4000
    lr: 0.00005
    augment: true
    adversarial_weight: 0.5
  han-neither: {<<: *stage-b, augment: false, adversarial_weight: 0.0}
  han-augmented: {<<: *stage-b, adversarial_weight: 0.0}
  han-pgd: {<<: *stage-b, augment: false}
  av-sync:
    detector: av-sync
    updates: 300
  han-visual: &stage-c
    detector: han-visual
    start_from: han-robust
    updates: 300  # Twenty epochs of a dataset of OperaDeepfake's size.
    lr: 0.0003
    trunk_lr: 0.00001
    freeze_statistics: true
    augment: true
  han: &multimodal
    <<: *stage-c
    detector: han-multimodal
    sync_from: av-sync
  han-audio: {<<: *multimodal, branches: [audio]}
  han-motion: {<<: *multimodal, branches: [motion]}
  han-features: {<<: *multimodal, fusion: feature}
  xception-plain: {<<: *stage-a, backbone: &xception legacy_xception.tf_in1k, size: 299}
  xception-robust: {<<: *stage-b, backbone: *xception, size: 299, start_from: xception-plain}
  xception: {<<: *multimodal, backbone: *xception, size: 299, start_from: xception-robust}
  vit-plain: {<<: *stage-a, backbone: &vit vit_base_patch16_224.augreg2_in21k_ft_in1k}
  vit-robust: {<<: *stage-b, backbone: *vit, start_from: vit-plain}
  vit: {<<: *multimodal, backbone: *vit, start_from: vit-robust}
  mesonet:
    detector: mesonet
    train_on: pretrain
    updates: 36000
    validation_crops: 4000
  sbi:
    detector: sbi
    train_on: pretrain
    updates: 36000
  layernorm-tuned:
    detector: layernorm-tuned
    train_on: pretrain
    backbone: vit_large_patch14_clip_quickgelu_224.openai
    updates: 9000
    validation_crops: 4000
  # Every one-class model sees 1.28 million crops, so a smaller batch has more updates.
  ae-cnn: &budget {detector: ae-cnn, updates: 40000, batch: 32, validations: 20, validation_crops: 4000}
  sdda: &sdda {<<: *budget, detector: sdda, updates: 10000, batch: 128}
  sdda-wo-f: {<<: *sdda, without: frequency}
  sdda-wo-sd: {<<: *sdda, without: lsd}
  sdda-wo-pd: {<<: *sdda, without: gpd}
  sdda-wo-rd: {<<: *sdda, without: lrd}
  sdda-wo-td: {<<: *sdda, without: tcd}
  sdda-frozen: {<<: *sdda, targets: frozen}
  sdda-untrained: {<<: *sdda, updates: 0}
  sdda-last: {<<: *sdda, choose_epoch: false}  # It keeps the last epoch, so validation fakes cannot affect it.
  sdda-alpha-1: {<<: *sdda, alpha: 0.1}
  sdda-alpha-2: {<<: *sdda, alpha: 0.2}
  sdda-alpha-3: {<<: *sdda, alpha: 0.3}
  sdda-alpha-4: {<<: *sdda, alpha: 0.4}
  sdda-alpha-6: {<<: *sdda, alpha: 0.6}
  sdda-alpha-7: {<<: *sdda, alpha: 0.7}
  sdda-alpha-8: {<<: *sdda, alpha: 0.8}
  sdda-alpha-9: {<<: *sdda, alpha: 0.9}
  deep-svdd: {<<: *budget, detector: deep-svdd}
  ganomaly: {<<: *budget, detector: ganomaly}
  anogan: {<<: *budget, detector: anogan}
  draem: {<<: *budget, detector: draem, updates: 160000, batch: 8}
  fastflow: {<<: *budget, detector: fastflow}
  cutpaste: {<<: *budget, detector: cutpaste}
  reverse-distillation: {<<: *budget, detector: reverse-distillation}
  cflow: {<<: *budget, detector: cflow}
  diffusion-ad: {<<: *budget, detector: diffusion-ad, updates: 80000, batch: 16}
  fatnet-style: {<<: *budget, detector: fatnet-style}
  repdfd: {<<: *budget, detector: repdfd}
  patchcore: {detector: patchcore}
  fatnet-style-supervised: {<<: *budget, detector: fatnet-style, true_fakes: true}
  repdfd-supervised: {<<: *budget, detector: repdfd, true_fakes: true}

runs:
  han:
    [han, han-neither, han-augmented, han-pgd, han-visual, han-audio, han-motion, han-features, xception, vit, mesonet,
     sbi, layernorm-tuned]
  sdda-ff: &one-class-recipes
    [sdda, sdda-wo-f, sdda-wo-sd, sdda-wo-pd, sdda-wo-rd, sdda-wo-td, sdda-frozen, sdda-untrained, sdda-last,
     sdda-alpha-1, sdda-alpha-2, sdda-alpha-3, sdda-alpha-4, sdda-alpha-6, sdda-alpha-7, sdda-alpha-8, sdda-alpha-9,
     ae-cnn, deep-svdd, ganomaly, anogan, draem, patchcore, fastflow, cutpaste, reverse-distillation, cflow, diffusion-ad,
     fatnet-style, repdfd, fatnet-style-supervised, repdfd-supervised]
  sdda-celeb: *one-class-recipes
  sdda-ffhq: *one-class-recipes
  sdda-wild: *one-class-recipes
  sdda-forgerynet: *one-class-recipes

conditions:
  protocols: [han]
  families: [jpeg, blur, noise, contrast, resize, chroma, blocks, crf]
  levels: [1, 2, 3, 4, 5]
  one_class_levels: [3]
  attacks: [1, 2, 4]
  attack_crops: 4

ablations:
  robust-training: [han-neither, han-augmented, han-pgd, han-robust]
  fine-tuning: [han-robust, han-visual, han]
  backbone: [han, xception, vit]
  backbone-pretrained: [han-robust, xception-robust, vit-robust]
  modalities: [han-visual, han-audio, han-motion, han]
  fusion: [han, han-features]
  sdda-parts: [sdda, sdda-wo-f, sdda-wo-sd, sdda-wo-pd, sdda-wo-rd, sdda-wo-td]
  sdda-controls: [sdda, sdda-untrained, sdda-frozen, sdda-last]

# Which recipe fills each row of the papers' tables.
papers:
  han:
    plain: han-neither
    robust: han-robust
    tuned: han
    backbones: {EfficientNet: han-plain, Xception: xception-plain, ViT: vit-plain}
    baselines: {MesoNet: mesonet}
    training: {neither: han-neither, augmented: han-augmented, pgd: han-pgd, both: han-robust}
    tuned_backbones: {EfficientNet: han, Xception: xception, ViT: vit}
    modalities: {Visual: han-visual, Visual+Audio: han-audio, Visual+Motion: han-motion, Visual+Audio+Motion: han}
  sdda:
    full: sdda
    untrained: sdda-untrained
    baselines:
      {AE-CNN: ae-cnn, DeepSVDD: deep-svdd, GANomaly: ganomaly, AnoGAN: anogan, DRAEM: draem, PatchCore: patchcore,
       FastFlow: fastflow, CutPaste: cutpaste, Reverse Distillation: reverse-distillation, CFlow: cflow,
       DiffusionAD: diffusion-ad, FATNet-style: fatnet-style, RepDFD: repdfd}
    supervised: {FATNet-style: fatnet-style-supervised, RepDFD: repdfd-supervised}
    ablations: {wo-F: sdda-wo-f, wo-SD: sdda-wo-sd, wo-PD: sdda-wo-pd, wo-RD: sdda-wo-rd, wo-TD: sdda-wo-td}
    alphas:
      [sdda-alpha-1, sdda-alpha-2, sdda-alpha-3, sdda-alpha-4, sdda-alpha-6, sdda-alpha-7, sdda-alpha-8, sdda-alpha-9]
