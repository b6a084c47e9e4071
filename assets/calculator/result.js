"use strict";
// The panel with a patient's result. It says what the Assess page says.

/**
 * @typedef {object} Figures
 * @property {Dial} dial
 * @property {Node[]} below What follows the population's line.
 */

// These sentences have the colour of their part of a figure.
/** @type {Record<string, string>} */
const CLASS_OF_ROLE = {
  people: "key affected",
  competing: "key competing",
  neither: "key neither",
  reference: "key reference",
  answered: "quiet",
  unchecked: "quiet",
};

/** @type {(sentence: Sentence) => (Node | string)[]} */
const emphasized = (sentence) => sentence.map((part, i) => (i % 2 ? strong(part) : part));

/** @type {(sentence: Sentence) => string} */
const asLabel = (sentence) => sentence.join("").replace(/\.$/, "");

/**
 * A paragraph for each of these sentences that applies to the patient.
 * @type {(sentences: Sentences, ...roles: string[]) => Node[]}
 */
const paragraphs = (sentences, ...roles) =>
  roles
    .filter((role) => sentences[role])
    .map((role) => element("p", CLASS_OF_ROLE[role] ?? "", ...emphasized(sentences[role])));

/** @param {Sentences} sentences */
function adviceBox({ side = [], advice, status, ask = [] }) {
  if (!advice) return [];
  const parts = [side, advice, status, ask].flatMap((sentence) => [...emphasized(sentence), " "]);
  return [element("p", "decision", ...parts)];
}

/**
 * The dial spans 0 to 100%, so that a small risk looks small.
 * @type {(model: Model, patient: Patient, result: Result) => Figures}
 */
function showRisk({ data }, patient, { risk }) {
  /** @type {Dial} */
  const dial = {
    ends: [0, 1],
    ticks: [0, 0.25, 0.5, 0.75, 1].map((tick) => [tick, givenPercent(tick)]),
    arcs: [[0, risk, "value"]],
    reference: patient.view.population,
    text: percent(risk),
  };
  const threshold = actionAt(data, patient.options)?.threshold;
  if (threshold) {
    dial.ticks = dial.ticks.filter(([tick]) => Math.abs(tick - threshold) > 0.09);
    dial.ticks.push([threshold, say(TEMPLATES.ACT_AT, { threshold: givenPercent(threshold) })]);
    dial.arcs.push([threshold, 1, "threshold"]);
  }
  return { dial, below: [] };
}

/** @type {typeof showRisk} */
function showForecast(model, patient, result) {
  const horizon = Number(patient.view.horizon);
  const times = [0, ...model.data.fitted.ends.filter((end) => end < horizon), horizon];
  const [[patientCurve], [populationCurve]] = [patient.row, blankRow(model.data)].map((row) =>
    incidence(model, row),
  );
  const curves = riskCurves(patientCurve, populationCurve, times, patient.view.ticks);
  const below = [curves, element("p", "quiet", TEMPLATES.CURVE_KEY)];
  return { ...showRisk(model, patient, result), below };
}

/**
 * The dial has a log scale, so that half and double the odds lie equally far from 1.
 * @type {typeof showRisk}
 */
function showOdds(_model, _patient, { relative_odds: odds }) {
  const end = Math.max(3, Math.ceil(Math.abs(Math.log2(odds))));
  const powers = [-end, -Math.floor(end / 2), 0, Math.floor(end / 2), end];
  return {
    dial: {
      ends: [-end, end],
      ticks: powers.map((power) => [power, power < 0 ? `1/${2 ** -power}` : `${2 ** power}×`]),
      arcs: [[0, Math.log2(odds), "value"]],
      reference: 0,
      text: `${times(odds)}×`,
    },
    below: [],
  };
}

/** @type {typeof showRisk} */
function showScore(model, { options, view }, { prediction, low, high }) {
  const empty = resultOf(model, blankRow(model.data), options);
  // Without declared limits, the dial spans twice the empty form's prediction interval.
  const start = model.data.fitted.limits[0] ?? Math.min(2 * empty.low - view.population, low);
  const end = model.data.fitted.limits[1] ?? Math.max(2 * empty.high - view.population, high);
  const needle = (end - start) / 120;
  return {
    dial: {
      ends: [start, end],
      ticks: range(5)
        .map((step) => start + (step * (end - start)) / 4)
        .map((tick) => [tick, significant(tick, 3)]),
      arcs: [
        [low, high, "interval"],
        [prediction - needle, prediction + needle, "value"],
      ],
      reference: view.population,
      text: scoreDigits(prediction),
    },
    below: [],
  };
}

const PANELS = { risk: showRisk, forecast: showForecast, odds: showOdds, score: showScore };

/**
 * On a phone the panel is far below the form, so a bar keeps the number in view.
 * @param {Sentences} sentences
 * @param {string[]} labels The short forms of the cautions.
 */
function drawBar({ number, title, period, side, brief, answered }, labels) {
  const details = [period, side ?? brief, answered].filter(Boolean).map(asLabel);
  byId("bar").replaceChildren(
    strong(asLabel(number ?? title)),
    element("span", "quiet", [...details, ...labels].join(" · ")),
  );
}

/**
 * @param {Model} model
 * @param {Patient} patient
 * @param {Result} [likely] The likely range, which follows a moment after the number.
 * @returns {boolean} Whether there is a result.
 */
function drawResult(model, patient, likely) {
  const { data } = model;
  const { row, options, unused, view } = patient;
  const result = { ...assess(model, row, options), ...likely };
  const sentences = sentencesOf(data, patient, result);
  document.querySelector("h1")?.replaceChildren(view.title);
  const figures = sentences.number && PANELS[data.outcome](model, patient, result);
  const unusual = unusualSentences(data, patient);
  const notUsed = unused.length ? [say(TEMPLATES.NOT_USED, { answers: unused.join("; ") })] : [];
  const people = paragraphs(sentences, "people", "competing", "neither");
  byId("period").textContent = sentences.period?.join("") ?? "";
  byId("gauge").replaceChildren(...(figures ? [gauge(figures.dial)] : []));
  byId("headline").replaceChildren(
    ...(sentences.title ? [element("h2", "", asLabel(sentences.title))] : []),
    ...adviceBox(sentences),
    ...paragraphs(sentences, "reason", "headline"),
    ...(options.baseline_risk ? [] : people),
  );
  byId("details").replaceChildren(
    // Above the baseline's field, these lines would move the field while it is typed in.
    ...(options.baseline_risk ? people : []),
    ...(sentences.people ? [iconArray(result.risk, result.competing_risk)] : []),
    ...paragraphs(sentences, "range", "peers", "reference"),
    ...(figures?.below ?? []),
    ...paragraphs(sentences, "unchecked", "answered"),
    ...[...notUsed, ...unusual].map((text) => element("p", "banner", text)),
    ...view.guidance.map((sentence) => element("p", "quiet", ...emphasized(sentence))),
  );
  drawBar(sentences, [
    ...data.warnings.map(([label]) => label),
    ...(unused.length ? [say(TEMPLATES.NOT_USED_LABEL, { count: unused.length })] : []),
    ...(unusual.length ? [TEMPLATES.UNUSUAL_LABEL] : []),
  ]);
  return Boolean(figures);
}
