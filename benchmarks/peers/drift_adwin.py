"""River's ADWIN at its defaults. Reads JSON lists of 0 and 1, and writes where in each it saw a change."""

import json
import sys

from river.drift import ADWIN


def changes(values):
    detector = ADWIN()
    for index, value in enumerate(values):
        detector.update(value)
        if detector.drift_detected:
            yield index


json.dump([list(changes(values)) for values in json.load(sys.stdin)], sys.stdout)
