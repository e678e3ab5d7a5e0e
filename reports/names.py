"""The tables' names and titles, by section. The graph reads them, so nothing here is slow to import."""

SECTIONS = {
    "main": {
        "claims": "The papers' claims",
        "benchmark": "Benchmark",
        "cross_dataset": "Across datasets",
        "perturbation": "Under perturbation",
        "ablation": "Ablations",
        "robustness": "Gains under perturbation",
    },
    "details": {
        "datasets": "Datasets (Han's Table 1, SDDA's Table 3)",
        "metrics": "Every metric (by level and forgery method)",
        "perturbation_by_method": "By method (under perturbation)",
        "comparisons": "Paired tests (behind the claims)",
        "costs": "Costs (Han's Table 11, SDDA's Table 10)",
    },
    "han": {
        "han_backbones": "Backbones (Table 2)",
        "han_repeats": "Repeated runs (Table 3)",
        "han_cross_dataset": "Across datasets (Table 4)",
        "han_fine_tuning": "Fine-tuning (Table 5)",
        "han_baselines": "Baselines (Table 6)",
        "han_perturbations": "F1 under perturbation (Table 7)",
        "han_training": "Training ablation (Table 8)",
        "han_target_backbones": "Backbones on the target (Table 9)",
        "han_modalities": "Modalities (Table 10)",
    },
    "sdda": {
        "sdda_auc": "One-class AUC (Table 5)",
        "sdda_ap": "One-class AP (Table 6)",
        "sdda_ablation_auc": "Ablations, AUC (Table 7)",
        "sdda_ablation_ap": "Ablations, AP (Table 8)",
        "sdda_transfer": "Transfer, AUC (Table 9)",
        "sdda_supervised": "With true fakes (the baselines that are classifiers)",
        "sdda_diagnostics": "Controls and collapse",
    },
}
TITLES = {name: title for tables in SECTIONS.values() for name, title in tables.items()}
