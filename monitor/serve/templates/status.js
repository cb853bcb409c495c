// Each headline figure's weeks, with the latest estimate as a dot; and the ROC curves.
function drawTrend(id, { weeks, values, texts, latest }) {
  const traces = [line(weeks, values, { text: texts, hovertemplate: "%{text}<extra></extra>" })];
  if (latest) traces.push(dashes([weeks.at(-1), latest[0]], [values.at(-1), latest[1]]), { ...dot(...latest), marker: { size: 8, color: colour("point") } });
  // A steady figure must look steady, so the axis always spans a fair share of its size.
  const all = [...values, ...(latest ? [latest[1]] : [])];
  const [least, most] = [Math.min(...all), Math.max(...all)];
  const margin = Math.max((most - least) / 8, (0.25 * Math.abs(most) - (most - least)) / 2) || 1;
  const hidden = { visible: false, fixedrange: true };
  draw(id, traces, { ...hidden, type: "date" }, { ...hidden, range: [least - margin, most + margin] }, { margin: { l: 0, r: 4, t: 2, b: 2 } });
}

const NAMES = { mature: "Mature", nowcast: "Nowcast", observed: "Labels so far, which flatter" };

data.panels.forEach((panel, number) => {
  panel.trends.forEach((trend, place) => trend.values.length > 1 && drawTrend(`trend-${number}-${place}`, trend));
  const traces = Object.entries(panel.curves).flatMap(([view, { points, today }]) => {
    const tone = colour(view === "mature" ? "accent" : "point");
    const curve = line(points.map(([fpr]) => fpr), points.map(([, tpr]) => tpr), { name: NAMES[view], line: { color: tone, width: 2.2 }, hovertemplate: "%{y:.0%} at %{x:.2%}<extra></extra>" });
    return today.length === 2 ? [curve, { ...dot(...today), marker: { size: 10, color: tone } }] : [curve];
  });
  drawRoc(`roc-${number}`, traces, { showlegend: true });
});

// It keeps itself fresh, but not under the eyes of someone who is reading further down.
setInterval(() => scrollY < 100 && !document.hidden && !byId("statistics").checked && location.reload(), 60_000);
