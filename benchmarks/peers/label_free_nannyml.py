"""NannyML's CBPE on each pair of files in a folder: FOLDER ROWS_IN_A_CHUNK. Prints the estimates as JSON."""

import json
import sys
from pathlib import Path

import nannyml as nml
import pandas as pd

METRICS = {"roc_auc": "auc", "recall": "tpr", "precision": "precision"}

found = {}
for path in sorted(Path(sys.argv[1]).glob("*.reference.parquet")):
    estimator = nml.CBPE(
        y_true="is_fraud",
        y_pred="flagged",
        y_pred_proba="score",
        problem_type="classification_binary",
        metrics=list(METRICS),
        chunk_size=int(sys.argv[2]),
    ).fit(pd.read_parquet(path))
    analysis = pd.read_parquet(str(path).replace(".reference.", ".analysis."))
    chunks = estimator.estimate(analysis).filter(period="analysis").to_df()
    found[path.name.split(".")[0]] = {
        ours: chunks[theirs, "value"].tolist() for theirs, ours in METRICS.items()
    }
print(json.dumps(found))
