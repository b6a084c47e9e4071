"use strict";
// `window.clinrisk.predict`, and the check of it against Python's results.

// Python's networks compute in float32, so the two differ by about a tenth of this at most.
const TOLERANCE = 1e-5;

/**
 * @param {PageData} data
 * @param {Options} options
 */
function checkOptions(data, options) {
  const { horizon, baseline_risk: baseline, ...others } = options;
  const longest = ownHorizon(data) ?? 0;
  if (Object.keys(others).length)
    throw new RangeError("The options are horizon and baseline_risk.");
  if (horizon != null && !(Number.isFinite(horizon) && horizon > 0 && horizon <= longest)) {
    throw new RangeError(
      longest ? `Give a horizon above 0 and up to ${longest}.` : "Only a forecast has a horizon.",
    );
  }
  const isRisk = typeof baseline === "number" && baseline > 0 && baseline < 1;
  if (baseline != null && !(data.outcome === "odds" && isRisk)) {
    throw new RangeError("A baseline risk lies between 0 and 1, and needs a case-control model.");
  }
}

/**
 * @param {PageData} data
 * @param {Row} row
 */
function unusualFlags(data, row) {
  return unusualAnswers(data, row).map(({ item, flag }) => {
    const { number } = data.questions[data.items[item].question];
    const value = number ? `${general(row[item], number.derived ? 3 : 6)} ` : "";
    return `${data.items[item].flagName}: ${value}${flag}`;
  });
}

/**
 * The HTTP API's reply for a patient, given the numbers.
 * @param {PageData} data
 * @param {ReturnType<typeof readAnswers>} answers
 * @param {Options} options
 * @param {Result} result
 * @returns {Reply}
 */
function replyOf(data, { row, flags }, options, result) {
  const [answered, reason] = [countAnswered(data, row), exclusion(data, row)];
  const noAnswers = answered ? [] : [TEMPLATES.NO_ANSWERS_FLAG];
  const allFlags = [...flags, ...unusualFlags(data, row), ...noAnswers];
  const note = data.warnings.map(([, warning]) => warning).join(" ");
  const action = actionAt(data, options);
  return {
    ...(reason ? Object.fromEntries(Object.keys(result).map((name) => [name, null])) : result),
    answered,
    flags: reason ? TEMPLATES.NOT_FOR_FLAG + reason : allFlags.join("; "),
    ...(note ? { note } : null),
    ...(action ? { action: reason || !answered ? "" : adviceOf(action, result.risk) } : null),
    ...(data.rules.length ? { unchecked: unchecked(data, row) } : null),
    ...data.source,
    ...(ownHorizon(data) ? { horizon: options.horizon ?? ownHorizon(data) } : null),
  };
}

/**
 * Takes and returns the same as the HTTP API's `predict`.
 * @type {(model: Model, answers: unknown, options: Options) => Reply}
 */
function predict(model, answers, options) {
  checkOptions(model.data, options);
  const read = readAnswers(model.data, answers);
  return replyOf(model.data, read, options, resultOf(model, read.row, options));
}

/**
 * What differs from Python for one patient, as [name, the calculator's value, Python's].
 * @type {(model: Model, check: Check) => unknown[][]}
 */
function differences(model, { answers, options, expected, shown }) {
  const { data } = model;
  const read = readAnswers(data, answers);
  const result = resultOf(model, read.row, options);
  // A score's rounding error grows with its spread, wherever its zero is.
  const least = data.outcome === "score" ? Math.max(1, data.fitted.distortion.scale) : 1;
  // Where a number is close enough, Python's is worded, or rounding alone could change a digit.
  for (const name of Object.keys(result)) {
    const pythons = Number(expected[name] ?? NaN);
    const allowed = TOLERANCE * Math.max(least, Math.abs(pythons));
    if (Math.abs(result[name] - pythons) <= allowed) result[name] = pythons;
  }
  const reply = replyOf(data, read, options, result);
  const compared = Object.keys(expected).map((name) => [name, reply[name], expected[name]]);
  if (shown) {
    const horizon = options.horizon ?? ownHorizon(data);
    const [view] = data.views.filter((each) => each.horizon === horizon);
    const patient = { row: read.row, options, view, typed: new Map(), unused: [] };
    /** @type {Sentences} */
    const sentences = {
      ...sentencesOf(data, patient, result, !shown.provisional),
      unusual: [unusualSentences(data, patient).join(" ")],
    };
    const roles = Object.keys({ ...shown, ...sentences });
    compared.push(...roles.map((role) => [role, sentences[role]?.join(""), shown[role]]));
  }
  return compared.filter(([, calculators, pythons]) => calculators !== pythons);
}

/** @param {Model} model */
function agreesWithPython(model) {
  const { checks } = model.data;
  return checks.length > 0 && checks.every((check) => !differences(model, check).length);
}
