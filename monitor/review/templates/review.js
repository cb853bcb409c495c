// The slider, and the plots of the review.
function explore(it) {
  const { flagged, total } = it;
  const tpr = flagged.fraud.map((caught) => caught / total.fraud);
  const fpr = flagged.honest.map((alarms) => alarms / total.honest);
  const precision = flagged.fraud.map((caught, i) => (caught + flagged.honest[i] ? caught / (caught + flagged.honest[i]) : null));
  const steps = it.thresholds.map((_, step) => step);
  const hover = { text: it.labels, hovertemplate: "Threshold %{text}<extra></extra>" };

  const moreOr = (fewer, change) => `${count(Math.abs(change))} ${change < 0 ? fewer : "more"}`;

  function reading(step) {
    const rates = it.ranked ? `catches ${percent(tpr[step])} of fraud and flags ${percent(fpr[step])} of honest customers. It ` : "";
    if (step === it.today && !it.moreFlags[step]) return `${rates}is ${it.start === "today" ? "today's" : "the suggested"} threshold.`;
    const flags = `${rates}means ${moreOr("fewer", it.moreFlags[step])} flags`;
    if (it.moreCaught[step] === null) return `${flags}${it.period}. What that does to fraud and cost cannot be told.`;
    const cost = it.moreCost[step] === null ? "" : `, and costs ${moreOr("less", it.moreCost[step])}`;
    return `${flags} and ${moreOr("fewer", it.moreCaught[step])} frauds caught${it.period}${cost}.`;
  }

  // Flagging everything costs so much that it would flatten the valley, so the axes hold just the valley.
  function costAxes(step) {
    const priced = steps.filter((each) => it.cost[each] !== null);
    const [least, today] = [Math.min(...priced.map((each) => it.cost[each])), it.cost[it.today] ?? 0];
    const near = it.cost[Math.max(it.today - 25, 0)] ?? today;
    const reach = it.costIsTotal ? Math.abs(least) : Math.abs(near - least);
    const top = Math.max(least + reach, least + 1.3 * (today - least), it.cost[step] ?? -Infinity);
    const shown = priced.filter((each) => it.cost[each] <= top);
    const [from, to] = [shown[0] - 1, shown.at(-1) + 1];
    const ticks = [0.08, 0.29, 0.5, 0.71, 0.92].map((place) => {
      const around = steps.filter((each) => Math.abs(each - from - place * (to - from)) <= Math.max((to - from) / 18, 0.5));
      return around.sort((a, b) => it.labels[a].length - it.labels[b].length)[0];
    }).filter((tick) => tick !== undefined);
    const margin = (top - least) / 12 || 1;
    return [
      axis("Threshold (steps of the slider)", { range: [from, to], tickvals: ticks, ticktext: ticks.map((tick) => it.labels[tick]) }),
      axis(`Cost${it.period}`, { range: [least - margin, top + margin], tickformat: ",~f" }),
    ];
  }

  function show(step) {
    byId("slider").value = step;
    byId("slider").setAttribute("aria-valuetext", it.labels[step]);
    byId("threshold").textContent = it.labels[step];
    byId("reading").textContent = reading(step);
    for (const [kind, above, below] of [["fraud", "tp", "fn"], ["honest", "fp", "tn"], ["unknown", "unknown-flagged", "unknown-passed"]]) {
      if (!byId(above)) continue;
      byId(above).textContent = count(flagged[kind][step]);
      byId(below).textContent = count(total[kind] - flagged[kind][step]);
    }
    const curve = (x, y) => [line(x, y, hover), ring(x[it.today], y[it.today]), dot(x[step], y[step])];
    if (it.cost) draw("cost", curve(steps, it.cost), ...costAxes(step));
    drawRoc("roc", curve(fpr, tpr));
    draw("precision", curve(tpr, precision), axis("Fraud caught", SHARES), axis("Flags that are fraud", SHARES));
  }

  byId("slider").oninput = (event) => show(+event.target.value);
  document.querySelectorAll("[data-step]").forEach((button) => (button.onclick = () => show(+button.dataset.step)));
  show(it.advised ?? it.today);
}

function drawDrift(it) {
  const shifted = (week, days) => new Date(Date.parse(week) + days * 86_400_000).toISOString().slice(0, 10);
  const [from, to] = [shifted(it.weeks[0], -4), shifted(it.weeks.at(-1), 4)];
  const tickvals = it.weeks.filter((_, i) => i % Math.ceil(it.weeks.length / 5) === 0);
  const weeks = () => axis("Week of", { type: "date", range: [from, to], tickvals, tickformat: "%-d %b", showgrid: false });
  const layout = (more) => {
    const young = it.firstYoung && { x0: shifted(it.firstYoung, -3), x1: to, yref: "paper", y0: 0, y1: 1 };
    const shapes = young ? [{ ...young, type: "rect", layer: "below", fillcolor: colour("desk"), line: { width: 0 } }] : [];
    const annotations = young ? [{ text: "Labels still<br>arriving", x: to, xanchor: "right", yref: "paper", y: 0.02, showarrow: false }] : [];
    return { shapes, annotations, margin: { l: 52, r: 16, t: 30, b: 42 }, ...more };
  };
  const hovertemplate = "%{y}<extra></extra>";
  const marker = { size: 8, color: colour("accent") };
  const cheapest = { x: it.weeks, y: it.optimal, name: "Cheapest", mode: "markers", marker, error_y: whiskers(it.optimal, it.low, it.high), hovertemplate };
  const deployed = line(it.weeks, it.deployed, { name: "Deployed", line: { color: colour("ink"), width: 2, shape: "hvh" }, hovertemplate });
  draw("thresholds", [deployed, cheapest], weeks(), axis("Threshold"), layout({ showlegend: true }));
  const bars = { x: it.weeks, y: it.gap, type: "bar", marker: { color: "#7fa8dc" }, hovertemplate: "%{y:,.0f}<extra></extra>" };
  draw("gaps", [bars], weeks(), axis("Money, in hindsight", { tickformat: ",~f", rangemode: "tozero" }), layout());
}

function drawCalibration(it) {
  const [rates, lows, highs] = [0, 1, 2].map((part) => it.rates.map((rate) => rate[part]));
  const bands = line(it.scores, rates, { mode: "lines+markers", error_y: whiskers(rates, lows, highs), hovertemplate: "%{y:.1%}<extra></extra>" });
  const traces = it.probabilities ? [dashes([0, 1], [0, 1]), bands] : [bands];
  draw("bands", traces, axis("Score"), axis("Share that was fraud", SHARES));
}

if (data.explorer) explore(data.explorer);
if (byId("thresholds")) drawDrift(data.drift);
if (data.calibration) drawCalibration(data.calibration);
