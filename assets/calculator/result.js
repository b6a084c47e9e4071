"use strict";
// The panel with a patient's result. It says what the Assess page says.

/**
 * @typedef {object} Shown
 * @property {Dial} dial
 * @property {Node[]} headline
 * @property {Node[]} details
 */

/** @type {(colour: string, ...children: (Node | string)[]) => HTMLElement} */
const keyed = (colour, ...children) => element("p", `key ${colour}`, ...children);

/** @type {(name: string, text: string, risk: number) => HTMLElement} */
const referenceLine = (name, text, risk) =>
  keyed("reference", `${name}: `, strong(text), `, ${ofHundred(risk)}.`);

/** @type {(risk: number, event: string) => HTMLElement} */
const peopleLine = (risk, event) =>
  keyed(
    "affected",
    strong(`${capitalized(ofHundred(risk))} people with these answers`),
    ` ${event}.`,
  );

/** @type {(action: {threshold: number}, risk: number) => string} */
function sideOf({ threshold }, risk) {
  // Rounded, the risk may look the same as the threshold.
  const below = percent(risk) === percent(threshold) ? "Just below" : "Below";
  return `${risk >= threshold ? "At or above" : below} the ${givenPercent(threshold)} threshold`;
}

/** @type {(data: PageData, patient: Patient, risk: number) => Node[]} */
function decisionLines(data, { options, row }, risk) {
  const action = actionAt(data, options);
  if (!action) {
    const note = "The action threshold applies only at the longest horizon.";
    return data.action ? [element("p", "quiet", note)] : [];
  }
  const advice = risk >= action.threshold ? action.above : action.below;
  const open = row.some(Number.isNaN) ? " More answers could change this advice." : "";
  return [element("p", "decision", `${sideOf(action, risk)}. `, strong(advice), open)];
}

/**
 * The dial spans 0 to 100%, so that a small risk looks small.
 * @type {(model: Model, patient: Patient, result: Result) => Shown}
 */
function showRisk({ data }, patient, { risk, competing_risk: competing }) {
  const { population, event } = patient.view;
  /** @type {Dial} */
  const dial = {
    ends: [0, 1],
    ticks: [0, 0.25, 0.5, 0.75, 1].map((tick) => [tick, givenPercent(tick)]),
    arcs: [[0, risk, "value"]],
    reference: population,
    text: percent(risk),
  };
  const threshold = actionAt(data, patient.options)?.threshold;
  if (threshold) {
    dial.ticks = dial.ticks.filter(([tick]) => Math.abs(tick - threshold) > 0.09);
    dial.ticks.push([threshold, `Act at ${givenPercent(threshold)}`]);
    dial.arcs.push([threshold, 1, "threshold"]);
  }
  const headline = [...decisionLines(data, patient, risk), peopleLine(risk, event)];
  if (competing !== undefined) {
    const neither = 100 - sum(ofHundredEach(risk, competing));
    headline.push(
      keyed(
        "competing",
        `${capitalized(ofHundred(competing))} have ${data.words.competing} first.`,
      ),
      keyed("neither", `${neither ? `About ${neither}` : "Fewer than 1"} of 100 have neither.`),
    );
  }
  const reference = referenceLine("Whole population", percent(population), population);
  return { dial, headline, details: [iconArray(risk, competing), reference] };
}

/** @type {typeof showRisk} */
function showForecast(model, patient, result) {
  const shown = showRisk(model, patient, result);
  const horizon = Number(patient.view.horizon);
  const times = [0, ...model.data.fitted.ends.filter((end) => end < horizon), horizon];
  const [[own], [population]] = [patient.row, blankRow(model.data)].map((r) => incidence(model, r));
  shown.details.push(
    riskCurves(own, population, times, patient.view.ticks),
    element("p", "quiet", "The solid line is this patient, and the dashed one the population."),
  );
  return shown;
}

/**
 * The dial has a log scale, so that half and double the odds lie equally far from 1.
 * @type {typeof showRisk}
 */
function showOdds({ data }, { options }, { relative_odds: odds, risk }) {
  const end = Math.max(3, Math.ceil(Math.abs(Math.log2(odds))));
  const powers = [-end, -Math.floor(end / 2), 0, Math.floor(end / 2), end];
  const baseline = options.baseline_risk;
  const shown = baseline && formatOf(data, options).level(risk);
  return {
    dial: {
      ends: [-end, end],
      ticks: powers.map((power) => [power, power < 0 ? `1/${2 ** -power}` : `${2 ** power}×`]),
      arcs: [[0, Math.log2(odds), "value"]],
      reference: 0,
      text: `${times(odds)}×`,
    },
    headline: [
      element("p", "", strong(`${times(odds)} times the odds`), ` of ${data.words.comparator}.`),
    ],
    details: baseline
      ? [
          peopleLine(risk, `(${shown}) have ${data.words.event}, over the period of your baseline`),
          iconArray(risk),
          referenceLine("Your baseline", givenPercent(baseline), baseline),
        ]
      : [],
  };
}

/** @type {typeof showRisk} */
function showScore(model, { options, view }, { prediction, low, high }) {
  const { level } = formatOf(model.data, options);
  const empty = resultOf(model, blankRow(model.data), options);
  // Without declared limits, the dial spans twice the empty form's prediction interval.
  const start = model.data.fitted.limits[0] ?? Math.min(2 * empty.low - view.population, low);
  const end = model.data.fitted.limits[1] ?? Math.max(2 * empty.high - view.population, high);
  const needle = (end - start) / 120;
  const interval = ` About 9 of 10 such patients score between ${level(low)} and ${level(high)}.`;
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
      text: Math.abs(prediction) >= 100 ? whole(prediction) : significant(prediction, 3),
    },
    headline: [element("p", "", strong(`Predicted: ${level(prediction)}.`), interval)],
    details: [keyed("reference", "Whole population: ", strong(level(view.population)), ".")],
  };
}

const PANELS = { risk: showRisk, forecast: showForecast, odds: showOdds, score: showScore };

/** @type {(data: PageData, patient: Patient) => Node[]} */
function cautionLines(data, patient) {
  const open = unchecked(data, patient.row);
  const unusual = unusualAnswers(data, patient.row).map(({ item, flag }) => {
    const question = data.questions[data.items[item].question];
    return question.number
      ? `${statement(data, question, patient)}. That ${flag}.`
      : `${data.items[item].label}: ${flag}.`;
  });
  return [
    ...(open ? [element("p", "quiet", `Not yet checked: ${open}`)] : []),
    ...unusual.map((text) => element("p", "banner", text)),
  ];
}

/**
 * On a phone the panel is far below the form, so a bar keeps the number in view.
 * @param {PageData} data
 * @param {Patient} patient
 * @param {Result | null} result
 * @param {string} title What stands in place of a result.
 * @param {string} progress
 */
function drawBar(data, { row, options, unused, view }, result, title, progress) {
  const action = actionAt(data, options);
  const ofOdds = options.baseline_risk ? "from your baseline" : "the odds of an average person";
  const notes = [
    result && (data.outcome === "odds" ? ofOdds : view.byWhen.trim()),
    result && action && sideOf(action, result.risk),
    progress,
    data.words.synthetic && "synthetic data",
    unused.length && `${unused.length} not used`,
    result && unusualAnswers(data, row).length && "unusual answers",
  ];
  byId("bar").replaceChildren(
    strong(result ? formatOf(data, options).level(headlineOf(result)) : title),
    element("span", "quiet", notes.filter(Boolean).join(" · ")),
  );
}

/**
 * @param {Model} model
 * @param {Patient} patient
 * @returns {boolean} Whether there is a result.
 */
function drawResult(model, patient) {
  const { data } = model;
  const { row, options, unused, view } = patient;
  const [reason, answered] = [exclusion(data, row), countAnswered(data, row)];
  const progress = `${answered} of ${askedQuestions(data).length} questions answered`;
  const result = answered && !reason ? resultOf(model, row, options) : null;
  const shown = result && PANELS[data.outcome](model, patient, result);
  const title = reason ? "Not for this patient" : "No result yet";
  const instead = [element("h2", "", title), element("p", "", reason || "Answer what you know.")];
  const cautions = shown ? cautionLines(data, patient) : [];
  byId("gauge").replaceChildren(...(shown ? [gauge(shown.dial)] : []));
  byId("headline").replaceChildren(...(shown ? shown.headline : instead));
  byId("details").replaceChildren(
    ...(shown ? shown.details : []),
    element("p", "quiet", `${progress}.`),
    ...(unused.length ? [element("p", "banner", `Not used: ${unused.join("; ")}.`)] : []),
    ...cautions,
  );
  document.getElementById("period")?.replaceChildren(`The risk${view.byWhen}`);
  byId("meaning").textContent = view.meaning;
  drawBar(data, patient, result, title, progress);
  return Boolean(result);
}
