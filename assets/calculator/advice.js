"use strict";
// What is said about an action threshold, as in clinrisk/assessment/advice.py.

/**
 * The action threshold holds only at the model's own horizon.
 * @param {PageData} data
 * @param {Options} options
 */
function actionAt(data, { horizon }) {
  return (horizon ?? ownHorizon(data)) === ownHorizon(data) ? data.action : null;
}

/** @type {(data: PageData, action: Action, row: Row, result: Result) => boolean} */
function isSettled(data, { threshold }, row, { likely_low: low, likely_high: high }) {
  return low >= threshold || (high < threshold && !unusualAnswers(data, row).length);
}

/** @type {(data: PageData, action: Action, row: Row, result: Result) => Sentences} */
function adviceSentences(data, action, row, result) {
  const [threshold, isAbove] = [givenPercent(action.threshold), result.risk >= action.threshold];
  const above = { side: fill(TEMPLATES.AT_OR_ABOVE, { threshold }), advice: ["", action.above] };
  const withheld = { advice: ["", TEMPLATES.NO_ADVICE] };
  if (result.likely_low === undefined) {
    return { ...(isAbove ? above : withheld), status: fill(TEMPLATES.RANGE_PENDING) };
  }
  if (isSettled(data, action, row, result)) {
    // Rounded, a risk below the threshold may look the same as the threshold.
    const looksEqual = percent(result.risk) === percent(action.threshold);
    const side = fill(looksEqual ? TEMPLATES.JUST_BELOW : TEMPLATES.BELOW, { threshold });
    const below = { side, advice: ["", action.below] };
    return { ...(isAbove ? above : below), status: fill(TEMPLATES.SETTLED) };
  }
  const open = data.askingOrder
    .map((question) => data.questions[question])
    .filter(({ items }) => items.some((item) => Number.isNaN(row[item])));
  const labels = open.slice(0, data.mostNamed).map(({ label }) => label);
  const ask = fill(TEMPLATES.ASK_ABOUT, { questions: labels.join("; ") });
  if (isAbove) return { ...above, status: fill(TEMPLATES.PROVISIONAL), ask };
  const unusual = unusualAnswers(data, row).map(({ item }) => data.items[item].label);
  if (unusual.length) {
    const check = fill(TEMPLATES.CHECK_ANSWERS, { answers: unusual.join("; ") });
    return { ...withheld, status: fill(TEMPLATES.UNSETTLED_BY_UNUSUAL), ask: check };
  }
  return { ...withheld, status: fill(TEMPLATES.UNSETTLED, { threshold }), ask };
}
