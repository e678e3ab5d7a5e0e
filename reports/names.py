"""Lists the tables' names and titles by section. The graph imports this module, so it imports nothing itself."""

SECTIONS = {
    "main": {
        "benchmark": "Benchmark",
        "cross_dataset": "Across datasets",
        "perturbation": "Under perturbation",
        "ablation": "Ablations",
        "robustness": "Gains under perturbation",
    },
    "papers": {
        "claims": "The papers' claims",
    },
    "han": {
        "han_backbones": "Backbones (Han's Table 2)",
        "han_repeats": "Repeated runs (Han's Table 3)",
        "han_cross_dataset": "Across datasets (Han's Table 4)",
        "han_fine_tuning": "Fine-tuning (Han's Table 5)",
        "han_baselines": "Baselines (Han's Table 6)",
        "han_perturbations": "F1 under perturbation (Han's Table 7)",
        "han_training": "Training ablation (Han's Table 8)",
        "han_target_backbones": "Backbones on the target (Han's Table 9)",
        "han_modalities": "Modalities (Han's Table 10)",
    },
    "sdda": {
        "sdda_auc": "One-class AUC (SDDA's Table 5)",
        "sdda_ap": "One-class AP (SDDA's Table 6)",
        "sdda_ablation_auc": "Ablations, AUC (SDDA's Table 7)",
        "sdda_ablation_ap": "Ablations, AP (SDDA's Table 8)",
        "sdda_transfer": "Transfer, AUC (SDDA's Table 9)",
        "sdda_supervised": "Baselines trained with true fakes",
        "sdda_diagnostics": "Controls and collapse",
    },
    "details": {
        "ranking": "Ranking",
        "datasets": "Datasets",
        "metrics": "Every metric (by level and forgery method)",
        "perturbation_by_method": "By method (under perturbation)",
        "comparisons": "Paired tests (behind the claims)",
        "costs": "Costs",
    },
}
TITLES = {name: title for tables in SECTIONS.values() for name, title in tables.items()}
