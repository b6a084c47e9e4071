"use strict";
// Chooses and fills Python's templates, as clinrisk/assessment/patient_result.py does.

/** @type {(data: PageData, options: Options) => Wording} */
const wordingOf = (data, options) => (options.baseline_risk ? data.fromBaseline : data.wording);

/**
 * The action threshold holds only at the model's own horizon.
 * @param {PageData} data
 * @param {Options} options
 */
function actionAt(data, { horizon }) {
  return (horizon ?? ownHorizon(data)) === ownHorizon(data) ? data.action : null;
}

/** @type {(action: Action, risk: number) => string} */
const adviceOf = (action, risk) => (risk >= action.threshold ? action.above : action.below);

/** @type {(data: PageData, options: Options, result: Result) => Slots} */
function numberSlots(data, options, result) {
  const { level } = formatOf(data, options);
  const slots = Object.fromEntries(Object.entries(result).map(([name, n]) => [name, level(n)]));
  const { risk, competing_risk: competing, relative_odds: odds } = result;
  if (risk !== undefined) slots.share = capitalized(ofHundred(risk));
  if (competing !== undefined) {
    slots.competing_share = capitalized(ofHundred(competing));
    slots.neither_share = capitalized(ofHundred((100 - sum(ofHundredEach(risk, competing))) / 100));
  }
  if (odds !== undefined) slots.odds = times(odds);
  if (options.baseline_risk) {
    slots.baseline = givenPercent(options.baseline_risk);
    slots.baseline_share = ofHundred(options.baseline_risk);
  }
  return slots;
}

/** @type {(action: Action, risk: number, isSettled: boolean) => Sentences} */
function adviceSentences(action, risk, isSettled) {
  // Rounded, a risk below the threshold may look the same as the threshold.
  const looksEqual = percent(risk) === percent(action.threshold);
  const below = looksEqual ? TEMPLATES.JUST_BELOW : TEMPLATES.BELOW;
  const side = risk >= action.threshold ? TEMPLATES.AT_OR_ABOVE : below;
  return {
    side: fill(side, { threshold: givenPercent(action.threshold) }),
    advice: ["", adviceOf(action, risk)],
    ...(isSettled ? null : { provisional: fill(TEMPLATES.PROVISIONAL) }),
  };
}

/**
 * What is said about a patient, by role. With no "number" among them, no result may be shown.
 * @param {PageData} data
 * @param {Patient} patient
 * @param {Result} result
 * @param {boolean} isSettled Whether the open questions are unlikely to change the advice.
 * @returns {Sentences}
 */
function sentencesOf(data, { row, options, view }, result, isSettled) {
  const [reason, count] = [exclusion(data, row), countAnswered(data, row)];
  const asked = askedQuestions(data).length;
  const answered = fill(TEMPLATES.ANSWERED, { answered: count, asked });
  if (reason) return { title: fill(TEMPLATES.NOT_FOR), reason: [reason], answered };
  if (!count) {
    return { title: fill(TEMPLATES.NO_RESULT), reason: fill(TEMPLATES.NO_ANSWERS), answered };
  }
  const slots = { ...view.slots, ...numberSlots(data, options, result) };
  const templates = Object.entries(wordingOf(data, options).templates);
  const [action, reasons] = [actionAt(data, options), unchecked(data, row)];
  return {
    ...Object.fromEntries(templates.map(([role, template]) => [role, fill(template, slots)])),
    number: [formatOf(data, options).level(headlineOf(result))],
    ...(action && adviceSentences(action, result.risk, isSettled)),
    answered,
    ...(reasons ? { unchecked: fill(TEMPLATES.UNCHECKED, { reasons }) } : null),
  };
}

/** @type {(data: PageData, patient: Patient) => string[]} */
function unusualSentences(data, patient) {
  if (exclusion(data, patient.row)) return [];
  return unusualAnswers(data, patient.row).map(({ item, sentence, reason = "" }) => {
    if (sentence) return sentence;
    const question = data.questions[data.items[item].question];
    const slots = { statement: statement(data, question, patient), reason };
    return say(TEMPLATES.UNUSUAL_NUMBER, slots);
  });
}
