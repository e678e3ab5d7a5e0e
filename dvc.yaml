# Written by `operabench sync` from params.yaml. Do not edit.
stages:
  render-opera:
    cmd: python -P -m assets render-opera bca075f0
    params:
    - datasets.opera.render
    - code.yaml:
      - render
    outs:
    - footage/opera
  forge-opera:
    cmd: python -P -m assets forge-opera 67bb9c75
    deps:
    - footage/opera
    - exclusions/opera.csv
    params:
    - faces
    - forging
    - datasets.opera.forge
    - code.yaml:
      - forge
    outs:
    - data/opera/videos:
        persist: true
  extract-opera:
    cmd: python -P -m assets extract-opera 0e4f239c
    deps:
    - data/opera/videos
    - exclusions/opera.csv
    params:
    - faces
    - protocols.main.frames
    - code.yaml:
      - extract
    outs:
    - data/opera/clips.parquet:
        persist: true
    - data/opera/frames:
        persist: true
    - data/opera/audio:
        persist: true
    - data/opera/motion:
        persist: true
    - data/opera/cues:
        persist: true
    - data/opera/rejects.parquet:
        persist: true
    - data/opera/cache-keys.json:
        persist: true
  render-plain:
    cmd: python -P -m assets render-plain c9e78301
    params:
    - datasets.plain.render
    - code.yaml:
      - render
    outs:
    - footage/plain
  forge-plain:
    cmd: python -P -m assets forge-plain 3864dacd
    deps:
    - footage/plain
    - exclusions/plain.csv
    params:
    - faces
    - forging
    - datasets.plain.forge
    - code.yaml:
      - forge
    outs:
    - data/plain/videos:
        persist: true
  extract-plain:
    cmd: python -P -m assets extract-plain b614f001
    deps:
    - data/plain/videos
    - exclusions/plain.csv
    params:
    - faces
    - protocols.main.frames
    - code.yaml:
      - extract
    outs:
    - data/plain/clips.parquet:
        persist: true
    - data/plain/frames:
        persist: true
    - data/plain/audio:
        persist: true
    - data/plain/motion:
        persist: true
    - data/plain/cues:
        persist: true
    - data/plain/rejects.parquet:
        persist: true
    - data/plain/cache-keys.json:
        persist: true
  group:
    cmd: python -P -m assets group e38906ed
    deps:
    - data/opera/clips.parquet
    - data/opera/cues
    - data/plain/clips.parquet
    - data/plain/cues
    - corrections.csv
    params:
    - code.yaml:
      - group
    outs:
    - data/opera/groups.parquet
    - data/opera/matches.parquet
    - data/opera/identities.json
    - data/plain/groups.parquet
    - data/plain/matches.parquet
    - data/plain/identities.json
    - blocks.csv:
        cache: false
        persist: true
  split-opera:
    cmd: python -P -m assets split-opera f6d8d6bb
    deps:
    - data/opera/clips.parquet
    - data/opera/groups.parquet
    - data/opera/matches.parquet
    - data/opera/identities.json
    - data/plain/clips.parquet
    - data/plain/groups.parquet
    - data/plain/matches.parquet
    - data/plain/identities.json
    params:
    - protocols.main.split
    - code.yaml:
      - split
    outs:
    - data/opera/splits.parquet
    - data/opera/dropped.parquet
  split-plain:
    cmd: python -P -m assets split-plain 6f5ebe42
    deps:
    - data/opera/clips.parquet
    - data/opera/groups.parquet
    - data/opera/matches.parquet
    - data/opera/identities.json
    - data/plain/clips.parquet
    - data/plain/groups.parquet
    - data/plain/matches.parquet
    - data/plain/identities.json
    params:
    - protocols.main.split
    - code.yaml:
      - split
    outs:
    - data/plain/splits.parquet
    - data/plain/dropped.parquet
  validate:
    cmd: python -P -m assets validate 14562091
    deps:
    - data/opera/clips.parquet
    - data/opera/frames
    - data/opera/audio
    - data/opera/motion
    - data/opera/cues
    - data/opera/rejects.parquet
    - data/opera/groups.parquet
    - data/opera/matches.parquet
    - data/opera/splits.parquet
    - data/opera/dropped.parquet
    - data/plain/clips.parquet
    - data/plain/frames
    - data/plain/audio
    - data/plain/motion
    - data/plain/cues
    - data/plain/rejects.parquet
    - data/plain/groups.parquet
    - data/plain/matches.parquet
    - data/plain/splits.parquet
    - data/plain/dropped.parquet
    params:
    - protocols.main.split.kind
    - code.yaml:
      - validate
    outs:
    - data/opera/validation.json
    - data/plain/validation.json
  audit-opera:
    cmd: python -P -m assets audit-opera 97104db2
    deps:
    - data/opera/clips.parquet
    - data/opera/cues
    - data/opera/rejects.parquet
    - data/opera/groups.parquet
    - data/opera/matches.parquet
    - data/opera/identities.json
    - data/opera/splits.parquet
    - data/opera/dropped.parquet
    - data/opera/validation.json
    params:
    - datasets.opera
    - faces.detector
    - forging
    - code.yaml:
      - audit
    outs:
    - data/opera/shortcuts.parquet
    - data/opera/README.md
  audit-plain:
    cmd: python -P -m assets audit-plain d4f5dadc
    deps:
    - data/plain/clips.parquet
    - data/plain/cues
    - data/plain/rejects.parquet
    - data/plain/groups.parquet
    - data/plain/matches.parquet
    - data/plain/identities.json
    - data/plain/splits.parquet
    - data/plain/dropped.parquet
    - data/plain/validation.json
    params:
    - datasets.plain
    - faces.detector
    - forging
    - code.yaml:
      - audit
    outs:
    - data/plain/shortcuts.parquet
    - data/plain/README.md
  train-main-han-plain:
    cmd: python -P -m assets train-main-han-plain e361c9af
    deps:
    - data/plain/clips.parquet
    - data/plain/frames
    - data/plain/splits.parquet
    - data/plain/validation.json
    params:
    - recipes.han-plain
    - protocols.main.seeds
    - protocols.main.frames
    - faces
    - code.yaml:
      - train
      - detector-han-visual
      - weights-han-plain
    outs:
    - models/main-han-plain
    - results/costs/main-han-plain.json
  score-main-han-plain:
    cmd: python -P -m assets score-main-han-plain 219d9f15
    deps:
    - models/main-han-plain
    - data/opera/clips.parquet
    - data/opera/frames
    - data/opera/splits.parquet
    - data/opera/validation.json
    - data/plain/clips.parquet
    - data/plain/frames
    - data/plain/splits.parquet
    - data/plain/validation.json
    params:
    - protocols.main.frames
    - code.yaml:
      - score
      - detector-han-visual
    outs:
    - results/scores/main-han-plain.parquet
    - results/embeddings/main-han-plain.parquet
  train-main-han-robust:
    cmd: python -P -m assets train-main-han-robust a312fb62
    deps:
    - data/plain/clips.parquet
    - data/plain/frames
    - data/plain/splits.parquet
    - data/plain/validation.json
    - models/main-han-plain
    params:
    - recipes.han-robust
    - protocols.main.seeds
    - protocols.main.frames
    - faces
    - code.yaml:
      - train
      - detector-han-visual
    outs:
    - models/main-han-robust
    - results/costs/main-han-robust.json
  score-main-han-robust:
    cmd: python -P -m assets score-main-han-robust eb1f384c
    deps:
    - models/main-han-robust
    - data/opera/clips.parquet
    - data/opera/frames
    - data/opera/splits.parquet
    - data/opera/validation.json
    - data/plain/clips.parquet
    - data/plain/frames
    - data/plain/splits.parquet
    - data/plain/validation.json
    params:
    - protocols.main.frames
    - code.yaml:
      - score
      - detector-han-visual
    outs:
    - results/scores/main-han-robust.parquet
    - results/embeddings/main-han-robust.parquet
  train-main-han:
    cmd: python -P -m assets train-main-han 1b4c4120
    deps:
    - data/opera/clips.parquet
    - data/opera/frames
    - data/opera/splits.parquet
    - data/opera/validation.json
    - models/main-han-robust
    params:
    - recipes.han
    - protocols.main.seeds
    - protocols.main.frames
    - faces
    - code.yaml:
      - train
      - detector-han-visual
    outs:
    - models/main-han
    - results/costs/main-han.json
  score-main-han:
    cmd: python -P -m assets score-main-han a6738969
    deps:
    - models/main-han
    - data/opera/clips.parquet
    - data/opera/frames
    - data/opera/splits.parquet
    - data/opera/validation.json
    - data/plain/clips.parquet
    - data/plain/frames
    - data/plain/splits.parquet
    - data/plain/validation.json
    params:
    - protocols.main.frames
    - code.yaml:
      - score
      - detector-han-visual
    outs:
    - results/scores/main-han.parquet
    - results/embeddings/main-han.parquet
  train-main-sdda:
    cmd: python -P -m assets train-main-sdda dd69d655
    deps:
    - data/opera/clips.parquet
    - data/opera/frames
    - data/opera/splits.parquet
    - data/opera/validation.json
    params:
    - recipes.sdda
    - protocols.main.seeds
    - protocols.main.frames
    - faces
    - code.yaml:
      - train
      - detector-sdda
    outs:
    - models/main-sdda
    - results/costs/main-sdda.json
  score-main-sdda:
    cmd: python -P -m assets score-main-sdda ec148489
    deps:
    - models/main-sdda
    - data/opera/clips.parquet
    - data/opera/frames
    - data/opera/splits.parquet
    - data/opera/validation.json
    - data/plain/clips.parquet
    - data/plain/frames
    - data/plain/splits.parquet
    - data/plain/validation.json
    params:
    - protocols.main.frames
    - code.yaml:
      - score
      - detector-sdda
    outs:
    - results/scores/main-sdda.parquet
    - results/embeddings/main-sdda.parquet
  report:
    cmd: python -P -m assets report 94c9bbcc
    deps:
    - results/scores/main-han-plain.parquet
    - results/embeddings/main-han-plain.parquet
    - results/costs/main-han-plain.json
    - results/scores/main-han-robust.parquet
    - results/embeddings/main-han-robust.parquet
    - results/costs/main-han-robust.json
    - results/scores/main-han.parquet
    - results/embeddings/main-han.parquet
    - results/costs/main-han.json
    - results/scores/main-sdda.parquet
    - results/embeddings/main-sdda.parquet
    - results/costs/main-sdda.json
    - data/opera/clips.parquet
    - data/opera/rejects.parquet
    - data/opera/groups.parquet
    - data/opera/shortcuts.parquet
    - data/opera/README.md
    - data/plain/clips.parquet
    - data/plain/rejects.parquet
    - data/plain/groups.parquet
    - data/plain/shortcuts.parquet
    - data/plain/README.md
    - data/opera/frames
    - data/plain/frames
    params:
    - forging
    - datasets
    - protocols
    - recipes
    - runs
    - conditions
    - ablations
    - papers
    - faces
    - code.yaml:
      - report
    outs:
    - results/tables/claims.csv
    - results/tables/claims.md
    - results/tables/claims.tex
    - results/tables/benchmark.csv
    - results/tables/benchmark.md
    - results/tables/benchmark.tex
    - results/tables/cross_dataset.csv
    - results/tables/cross_dataset.md
    - results/tables/cross_dataset.tex
    - results/tables/perturbation.csv
    - results/tables/perturbation.md
    - results/tables/perturbation.tex
    - results/tables/ablation.csv
    - results/tables/ablation.md
    - results/tables/ablation.tex
    - results/tables/robustness.csv
    - results/tables/robustness.md
    - results/tables/robustness.tex
    - results/tables/ranking.csv
    - results/tables/ranking.md
    - results/tables/ranking.tex
    - results/tables/datasets.csv
    - results/tables/datasets.md
    - results/tables/datasets.tex
    - results/tables/metrics.csv
    - results/tables/metrics.md
    - results/tables/metrics.tex
    - results/tables/perturbation_by_method.csv
    - results/tables/perturbation_by_method.md
    - results/tables/perturbation_by_method.tex
    - results/tables/comparisons.csv
    - results/tables/comparisons.md
    - results/tables/comparisons.tex
    - results/tables/costs.csv
    - results/tables/costs.md
    - results/tables/costs.tex
    - results/tables/han_backbones.csv
    - results/tables/han_backbones.md
    - results/tables/han_backbones.tex
    - results/tables/han_repeats.csv
    - results/tables/han_repeats.md
    - results/tables/han_repeats.tex
    - results/tables/han_cross_dataset.csv
    - results/tables/han_cross_dataset.md
    - results/tables/han_cross_dataset.tex
    - results/tables/han_fine_tuning.csv
    - results/tables/han_fine_tuning.md
    - results/tables/han_fine_tuning.tex
    - results/tables/han_baselines.csv
    - results/tables/han_baselines.md
    - results/tables/han_baselines.tex
    - results/tables/han_perturbations.csv
    - results/tables/han_perturbations.md
    - results/tables/han_perturbations.tex
    - results/tables/han_training.csv
    - results/tables/han_training.md
    - results/tables/han_training.tex
    - results/tables/han_target_backbones.csv
    - results/tables/han_target_backbones.md
    - results/tables/han_target_backbones.tex
    - results/tables/han_modalities.csv
    - results/tables/han_modalities.md
    - results/tables/han_modalities.tex
    - results/tables/sdda_auc.csv
    - results/tables/sdda_auc.md
    - results/tables/sdda_auc.tex
    - results/tables/sdda_ap.csv
    - results/tables/sdda_ap.md
    - results/tables/sdda_ap.tex
    - results/tables/sdda_ablation_auc.csv
    - results/tables/sdda_ablation_auc.md
    - results/tables/sdda_ablation_auc.tex
    - results/tables/sdda_ablation_ap.csv
    - results/tables/sdda_ablation_ap.md
    - results/tables/sdda_ablation_ap.tex
    - results/tables/sdda_transfer.csv
    - results/tables/sdda_transfer.md
    - results/tables/sdda_transfer.tex
    - results/tables/sdda_supervised.csv
    - results/tables/sdda_supervised.md
    - results/tables/sdda_supervised.tex
    - results/tables/sdda_diagnostics.csv
    - results/tables/sdda_diagnostics.md
    - results/tables/sdda_diagnostics.tex
    - results/figures
    - metrics.json:
        cache: false
    - results/index.html
    - results/provenance
metrics:
- metrics.json
plots:
- models/main-han-plain/curves.csv:
    x: epoch
    y:
    - loss
    - val_auc
    template: scatter
- models/main-han-robust/curves.csv:
    x: epoch
    y:
    - loss
    - val_auc
    template: scatter
- models/main-han/curves.csv:
    x: epoch
    y:
    - loss
    - val_auc
    template: scatter
- models/main-sdda/curves.csv:
    x: epoch
    y:
    - loss
    - val_auc
    template: scatter
- results/tables/benchmark.csv:
    x: video_auc
    y: recipe
    template: bar_horizontal
    title: Benchmark
