// Draws a sweep, from the data of explore/output.cc.
"use strict";

const COSTS = { lut: "LUTs", dsp: "DSPs", bram: "BRAM36", energy: "µJ a sample" };

function drawSweep(parent, sweep) {
  addFacts(parent, sweep.facts);
  for (const model of sweep.models) {
    add(parent, "h2", model.name);
    drawPareto(parent, sweep, model);
    drawFront(parent, sweep, model);
    drawRejects(parent, sweep, model);
    if (model.design) {
      add(parent, "h2", `${model.name} on its fastest design, point ${model.fastest}`);
      drawDesign(parent, model.design);
    }
  }
}

const settingsOf = (sweep, point) => sweep.keys.map((key, index) => `${key}: ${point.settings[index]}`);

function describePoint(sweep, point) {
  return [
    `point ${point.number}: ${rounded(point.ms)} ms a sample, ${whole(point.cycles)} cycles`,
    ...settingsOf(sweep, point),
    `${whole(point.lut)} LUT, ${whole(point.dsp)} DSP, ${whole(point.bram)} BRAM36`,
    ...(point.reason ? [point.reason] : []),
  ];
}

function drawPareto(parent, sweep, model) {
  const points = model.points.filter((point) => point.status === "ok");
  if (points.length === 0) return;
  addHeading(parent, "Time against cost", "No other design that fits matches a Pareto design in time, LUTs, DSPs and block RAM at once, and beats it in one. Hover for a point's config.");
  const select = add(add(parent, "label", "Cost: "), "select");
  for (const [key, text] of Object.entries(COSTS)) add(select, "option", text).value = key;

  const groups = [
    { label: "Pareto", holds: (point) => point.pareto, backgroundColor: COLOURS.red, pointRadius: 5 },
    { label: "beaten", holds: (point) => !point.pareto && point.fits, backgroundColor: `${COLOURS.blue}70`, pointRadius: 3.5 },
    { label: "does not fit", holds: (point) => !point.fits, borderColor: "#4a5563", borderWidth: 1.5, pointStyle: "crossRot", pointRadius: 5 },
  ];
  const datasets = groups.map(({ holds, ...style }) => ({ ...style, data: points.filter(holds) })).filter(({ data }) => data.length);
  const times = points.map((point) => point.ms).sort((a, b) => a - b);
  const timeAxis = times.at(-1) > 8 * times[0] ? logAxis : axis;
  const chart = addChart(parent, "Time against cost", {
    type: "scatter",
    data: { datasets },
    options: {
      parsing: { xAxisKey: select.value, yAxisKey: "ms" },
      interaction: { mode: "nearest" },
      plugins: {
        legend: { labels: { usePointStyle: true } },
        tooltip: { displayColors: false, callbacks: { label: ({ raw }) => describePoint(sweep, raw) } },
      },
      scales: { x: axis(COSTS[select.value], { grace: "3%" }), y: timeAxis("ms a sample, with the host's share") },
    },
  }, "chart tall");
  select.onchange = () => {
    chart.options.parsing.xAxisKey = select.value;
    chart.options.scales.x.title.text = COSTS[select.value];
    chart.update();
  };
}

function drawFront(parent, sweep, model) {
  const points = model.points.filter((point) => point.pareto || point.rtlCycles).sort((a, b) => a.ms - b.ms);
  if (points.length === 0) return add(parent, "p", "No design both fits and runs a layer of this model.");
  addHeading(parent, "The best designs", "Each Pareto design is a file pareto/point_N.json, ready for --config.");
  const number = (heading, key, format) => [heading, (point) => (key in point ? format(point[key]) : ""), "number"];
  const columns = [
    ["Point", (point) => `${point.number}${point.pareto ? "" : " (beaten)"}`],
    ...sweep.keys.map((key, index) => [key.replaceAll("_", " "), (point) => point.settings[index]]),
    number("ms a sample", "ms", rounded),
    number("Latency, ms", "latency", rounded),
    number("Cycles a batch", "cycles", whole),
    number("Host", "hostShare", percent),
    number("Array use", "arrayUse", percent),
    ...["energy", "lut", "dsp", "bram"].map((key) => number(COSTS[key], key, key === "energy" ? rounded : whole)),
  ];
  if (points.some((point) => point.rtlCycles)) {
    columns.push(number("RTL cycles", "rtlCycles", whole), number("Error", "rtlError", (error) => `${(100 * error).toFixed(2)}%`));
  }
  addTable(parent, columns, points);
}

function drawRejects(parent, sweep, model) {
  const points = model.points.filter((point) => point.status !== "ok");
  if (points.length === 0) return;
  const columns = [
    ["Point", (point) => point.number],
    ["Settings", (point) => settingsOf(sweep, point).join(", ")],
    ["Status", (point) => point.status],
    ["Reason", (point) => point.reason],
  ];
  addTable(addDetails(parent, `Points that are not plotted: ${whole(points.length)}`), columns, points);
}
