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

/**
 * The labels of the answers that are unusual, or that the form could not use.
 * @type {(data: PageData, patient: Answered) => string[]}
 */
function doubtedAnswers(data, { row, unusedQuestions = [] }) {
  const unusual = unusualAnswers(data, row).map(({ item }) => data.items[item].question);
  const doubted = new Set([...unusual, ...unusedQuestions]);
  return data.questions.filter((_, position) => doubted.has(position)).map(({ label }) => label);
}

/** @type {(data: PageData, action: Action, patient: Answered, result: Result) => boolean} */
function isSettled(data, { threshold }, patient, { likely_low: low, likely_high: high }) {
  return low >= threshold || (high < threshold && !doubtedAnswers(data, patient).length);
}

/** @type {(data: PageData, action: Action, patient: Answered, result: Result) => Sentences} */
function adviceSentences(data, action, patient, result) {
  const [threshold, isAbove] = [givenPercent(action.threshold), result.risk >= action.threshold];
  const above = { side: fill(TEMPLATES.AT_OR_ABOVE, { threshold }), advice: ["", action.above] };
  const withheld = { advice: ["", TEMPLATES.NO_ADVICE] };
  if (result.likely_low === undefined) {
    return { ...(isAbove ? above : withheld), status: fill(TEMPLATES.RANGE_PENDING) };
  }
  if (isSettled(data, action, patient, result)) {
    // Rounded, a risk below the threshold may look the same as the threshold.
    const looksEqual = percent(result.risk) === percent(action.threshold);
    const side = fill(looksEqual ? TEMPLATES.JUST_BELOW : TEMPLATES.BELOW, { threshold });
    const below = { side, advice: ["", action.below] };
    return { ...(isAbove ? above : below), status: fill(TEMPLATES.SETTLED) };
  }
  const open = data.askingOrder
    .map((question) => data.questions[question])
    .filter(({ items }) => items.some((item) => Number.isNaN(patient.row[item])));
  const labels = open.slice(0, data.mostNamed).map(({ label }) => label);
  const ask = fill(TEMPLATES.ASK_ABOUT, { questions: labels.join("; ") });
  if (isAbove) return { ...above, status: fill(TEMPLATES.PROVISIONAL), ask };
  const doubted = doubtedAnswers(data, patient);
  if (doubted.length) {
    const check = fill(TEMPLATES.CHECK_ANSWERS, { answers: doubted.join("; ") });
    return { ...withheld, status: fill(TEMPLATES.UNSETTLED_BY_DOUBT), ask: check };
  }
  return { ...withheld, status: fill(TEMPLATES.UNSETTLED, { threshold }), ask };
}
