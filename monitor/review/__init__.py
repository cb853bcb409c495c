"""The weekly review.

basis       the model, and the mature weeks that the review rests on
study       those transactions at every threshold (`grid`, `ladder`), and the `advice` that follows
sections    candidates, the last change, calibration, segments; `models` sets the models side by side
review      all of it together, and its JSON
words       the verdict in plain language
page        the HTML, with `plots` for the data behind its plots; `spreadsheet` is the CSV
html        templates and styles, which `evaluate` and the status page use too
desk        reviews of a running monitor: one at a time, and a copy each week
"""
