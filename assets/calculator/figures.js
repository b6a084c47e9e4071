"use strict";
// Builds elements and SVG figures. Text enters only as text nodes, so a label is never markup.

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

/** @type {(text: string) => HTMLElement} */
const strong = (text) => element("strong", "", text);

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/**
 * @param {string} className
 * @param {number[]} size
 * @param {string} description For those who can't see it.
 * @param {Node[]} parts
 */
function figure(className, [width, height], description, parts) {
  const viewBox = `0 0 ${width} ${height}`;
  return shape(
    "svg",
    { class: className, viewBox, role: "img", "aria-label": description },
    ...parts,
  );
}

/** @type {(text: string, x: number, y: number, anchor: string, className?: string) => Node} */
const textAt = (text, x, y, anchor, className = "") =>
  shape("text", { x, y, "text-anchor": anchor, class: className }, text);

/**
 * @typedef {object} Dial
 * @property {number[]} ends
 * @property {[number, string][]} ticks
 * @property {[number, number, string][]} arcs Each has its start, its end and its class.
 * @property {number} reference The population's value.
 * @property {string} text
 */

/** @param {Dial} dial */
function gauge({ ends: [low, high], ticks, arcs, reference, text }) {
  /** @type {(value: number, radius: number) => number[]} */
  const point = (value, radius) => {
    const angle = Math.PI * clamp((value - low) / (high - low), 0, 1);
    return [190 - radius * Math.cos(angle), 132 - radius * Math.sin(angle)];
  };
  /** @type {(arc: [number, number, string]) => Node} */
  const draw = ([start, end, className]) => {
    const radius = className === "threshold" ? 106 : 88;
    const [from, to] = [Math.min(start, end), Math.max(start, end)].map((v) => point(v, radius));
    return shape("path", { d: `M${from} A${radius},${radius} 0 0 1 ${to}`, class: className });
  };
  const labels = ticks.map(([value, label]) => {
    const [x, y] = point(value, 114);
    return textAt(label, x, y, x < 170 ? "end" : x > 210 ? "start" : "middle");
  });
  return figure("gauge", [380, 140], text, [
    draw([low, high, "track"]),
    ...arcs.map(draw),
    shape("path", { d: `M${point(reference, 71)} L${point(reference, 105)}`, class: "reference" }),
    ...labels,
    textAt(text, 190, 128, "middle", text.length > 6 ? "number long" : "number"),
  ]);
}

/**
 * @param {number} risk
 * @param {number} [competingRisk]
 */
function iconArray(risk, competingRisk) {
  const [affected, competing] = ofHundredEach(risk, competingRisk);
  const people = range(100).map((person) =>
    shape("path", {
      d: `M${(person % 20) * 10 + 1},${Math.floor(person / 20) * 13 + 12} v-2.5 a4,3.5 0 0 1 8,0 v2.5 z
          m1.7,-9 a2.3,2.3 0 1 0 4.6,0 a2.3,2.3 0 1 0 -4.6,0`,
      class: person < affected ? "affected" : person < affected + competing ? "competing" : "",
    }),
  );
  const share = ofHundred(risk);
  const withCompeting = say(TEMPLATES.ICONS_COMPETING, { share, count: competing });
  return figure("people", [200, 65], competing ? withCompeting : share, people);
}

/**
 * The risk up to the horizon, for this patient and for the population.
 * @param {(time: number) => number} patient
 * @param {(time: number) => number} population
 * @param {number[]} times Where the curves bend, from 0 to the horizon.
 * @param {View["ticks"]} ticks
 */
function riskCurves(patient, population, times, ticks) {
  const horizon = times[times.length - 1];
  const highest = Math.max(patient(horizon), population(horizon));
  const top = [0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 0.6].find((round) => round >= highest) ?? 1;
  const x = (/** @type {number} */ time) => 44 + (304 * time) / horizon;
  const y = (/** @type {number} */ risk) => 118 - (108 * risk) / top;
  const levels = [0, top / 2, top].flatMap((risk) => [
    shape("path", { d: `M${x(0)},${y(risk)} H${x(horizon)}`, class: "grid" }),
    textAt(givenPercent(risk), 38, y(risk) + 4, "end"),
  ]);
  const lines = Object.entries({ population, patient }).map(([className, curve]) =>
    shape("polyline", {
      points: times.map((t) => [x(t), y(curve(t))]).join(" "),
      class: className,
    }),
  );
  const marks = ticks.map(({ time, label }) => textAt(label, x(time), 136, "middle"));
  const description = ticks
    .map(({ time, label }) => `${label}: ${percent(patient(time))}`)
    .join("; ");
  return figure("curves", [380, 142], say(TEMPLATES.CURVE, { points: description }), [
    ...levels,
    ...lines,
    ...marks,
  ]);
}

/**
 * @param {string[]} labels
 * @param {number[][]} weights Query by key.
 * @param {string} description
 */
function heatmap(labels, weights, description) {
  const [margin, side] = [128, 252];
  const cell = side / labels.length;
  const largest = Math.max(...weights.flat());
  const cells = weights.flatMap((row, query) =>
    row.map((weight, key) => {
      const place = { x: margin + key * cell, y: margin + query * cell };
      const look = { width: cell - 1, height: cell - 1, "fill-opacity": weight / largest };
      const title = `${labels[query]} attends to ${labels[key]}: ${weight.toFixed(3)}`;
      return shape("rect", { ...place, ...look }, shape("title", {}, title));
    }),
  );
  const names = labels.flatMap((label, position) => {
    const text = label.length > 20 ? `${label.slice(0, 19)}…` : label;
    const middle = margin + (position + 0.5) * cell + 3;
    const upright = { transform: `translate(${middle},${margin - 4}) rotate(-90)` };
    return [textAt(text, margin - 4, middle, "end"), shape("text", upright, text)];
  });
  const scale = textAt(`Strongest: ${largest.toFixed(2)}`, 0, margin - 8, "start");
  return figure("heatmap", [margin + side, margin + side], description, [
    ...cells,
    ...names,
    scale,
  ]);
}
