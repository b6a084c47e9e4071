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
 * The action threshold holds only at the model's own horizon.
 * @param {PageData} data
 * @param {Options} options
 */
function actionAt(data, { horizon }) {
  return (horizon ?? ownHorizon(data)) === ownHorizon(data) ? data.action : null;
}

/**
 * @param {PageData} data
 * @param {Row} row
 */
function unusualFlags(data, row) {
  return unusualAnswers(data, row).map(({ item, flag }) => {
    const { number } = data.questions[data.items[item].question];
    const value = number ? `${significant(row[item], number.derived ? 3 : 6)} ` : "";
    return `${data.items[item].flagName}: ${value}${flag}`;
  });
}

/**
 * Takes and returns the same as the HTTP API's `predict`.
 * @param {Model} model
 * @param {unknown} answers
 * @param {Options} options
 * @returns {Record<string, number | string | null>}
 */
function predict(model, answers, options) {
  const { data } = model;
  checkOptions(data, options);
  const { row, flags } = readAnswers(data, answers);
  const result = resultOf(model, row, options);
  const answered = countAnswered(data, row);
  const reason = exclusion(data, row);
  flags.push(...unusualFlags(data, row), ...(answered ? [] : [data.words.noAnswers]));
  const action = actionAt(data, options);
  const advice = action && (result.risk >= action.threshold ? action.above : action.below);
  return {
    ...(reason ? Object.fromEntries(Object.keys(result).map((name) => [name, null])) : result),
    answered,
    flags: reason ? data.words.notFor + reason : flags.join("; "),
    ...(data.words.synthetic ? { note: data.words.synthetic } : null),
    ...(action ? { action: reason || !answered ? "" : advice } : null),
    ...(data.rules.length ? { unchecked: unchecked(data, row) } : null),
    model: data.name,
    version: data.version,
    fingerprint: data.fingerprint,
    ...(data.outcome === "forecast" ? { horizon: options.horizon ?? ownHorizon(data) } : null),
  };
}

/** @param {Model} model */
function agreesWithPython(model) {
  const { checks, fitted, outcome } = model.data;
  // A score's rounding error grows with its spread, wherever its zero is.
  const least = outcome === "score" ? Math.max(1, fitted.distortion.scale) : 1;
  const agrees = (/** @type {PageData["checks"][number]} */ { answers, options, expected }) => {
    const found = predict(model, answers, options);
    return Object.entries(expected).every(([name, value]) => {
      const own = found[name];
      if (value === null || typeof own !== "number") return own === value;
      return Math.abs(own - value) <= TOLERANCE * Math.max(least, Math.abs(value));
    });
  };
  return checks.length > 0 && checks.every(agrees);
}
