"""Figures of one labelled Parquet file with Evidently, asking for no more than four: FILE THRESHOLD."""

import json
import sys

import pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.metrics import FPR, TPR, Precision, RocAuc

path, threshold = sys.argv[1], float(sys.argv[2])
frame = pd.read_parquet(path, columns=["score", "is_fraud"]).astype({"is_fraud": "int8"})
definition = DataDefinition(
    numerical_columns=["score"],
    categorical_columns=["is_fraud"],
    classification=[BinaryClassification(target="is_fraud", prediction_probas="score")],
)
metrics = {
    "auc": RocAuc(),
    "tpr": TPR(probas_threshold=threshold),
    "fpr": FPR(probas_threshold=threshold),
    "precision": Precision(probas_threshold=threshold),
}
results = Report(list(metrics.values())).run(Dataset.from_pandas(frame, data_definition=definition))
print(
    json.dumps({key: result["value"] for key, result in zip(metrics, results.dict()["metrics"], strict=True)})
)
