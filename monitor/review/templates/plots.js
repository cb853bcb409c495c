// How every plot looks, and the ROC curve, which several pages draw.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const count = (number) => Math.round(number).toLocaleString("en-US");
const percent = (share) => `${+(100 * share).toPrecision(share > 0.99 ? 4 : 2)}%`;

const line = (x, y, more = {}) => ({ x, y, mode: "lines", line: { color: colour("accent"), width: 2.2 }, ...more });
const dashes = (x, y) => line(x, y, { line: { color: "#a5b0bb", width: 1.2, dash: "4px,4px" }, hoverinfo: "skip", showlegend: false });
const dot = (x, y) => ({ x: [x], y: [y], mode: "markers", hoverinfo: "skip", cliponaxis: false, showlegend: false, marker: { size: 11, color: colour("point") } });
const ring = (x, y) => ({ ...dot(x, y), marker: { size: 16, symbol: "circle-open", color: colour("ink"), line: { width: 1.5 } } });
const whiskers = (values, lows, highs) => ({
  array: highs.map((high, i) => high - values[i]),
  arrayminus: lows.map((low, i) => values[i] - low),
  color: "#a9c4e8", thickness: 3, width: 0,
});
const SHARES = { tickformat: ".0%", range: [-0.02, 1.03] };

function axis(title, more = {}) {
  const text = { text: title, standoff: 8 };
  return { title: text, gridcolor: "#edf0f3", zeroline: false, fixedrange: true, automargin: true, ...more };
}

function draw(id, traces, xaxis, yaxis, more = {}) {
  if (!byId(id)) return;
  const layout = {
    xaxis, yaxis,
    margin: { l: 52, r: 16, t: 10, b: 42 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("quiet") },
    paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false, dragmode: false,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    hoverlabel: { bgcolor: colour("paper"), bordercolor: colour("line"), font: { color: colour("ink") } },
    ...more,
  };
  Plotly.react(id, traces, layout, { displayModeBar: false, responsive: true });
}

// The traces have the false positive rate as x, and recall as y. A checkbox chooses the scale.
function drawRoc(id, traces, more = {}) {
  if (!byId(id)) return;
  const toggle = document.querySelector(`[data-log="${id}"]`);
  toggle.onchange = () => drawRoc(id, traces, more);
  const least = Math.min(0.01, ...traces.flatMap((trace) => trace.x).filter((rate) => rate > 0));
  const from = Math.max(Math.floor(Math.log10(least)), -5);
  const diagonal = Array.from({ length: 61 }, (_, i) => 10 ** (from * (1 - i / 60)));
  const decades = Array.from({ length: 1 - from }, (_, i) => 10 ** (from + i));
  const logarithmic = { type: "log", range: [from, 0.05], tickvals: decades, ticktext: decades.map(percent), tickangle: 0 };
  const xaxis = axis("Honest customers flagged", toggle.checked ? logarithmic : { type: "linear", ...SHARES });
  draw(id, [dashes(diagonal, diagonal), ...traces], xaxis, axis("Fraud caught", SHARES), more);
}

// Plots are drawn at a size in pixels, so they are drawn again for paper, and again for the screen.
matchMedia("print").addEventListener("change", () => {
  document.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.relayout(plot, { autosize: true }));
});
