"use strict";
// How numbers and answers are written, as in clinrisk/report/words.py.

/** @type {(number: number, digits: number) => string} */
const significant = (number, digits) => String(Number(number.toPrecision(digits)));

/** @type {(number: number) => string} */
const whole = (number) => Math.round(number).toLocaleString("en-US");

/** @type {(text: string) => string} */
const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * A risk with no more digits than it deserves, and never as a certainty.
 * @param {number} risk
 */
function percent(risk) {
  if (risk < 0.001) return "<0.1%";
  return risk > 0.99 ? ">99%" : `${(100 * risk).toFixed(risk < 0.0995 ? 1 : 0)}%`;
}

/** @type {(risk: number) => string} */
const givenPercent = (risk) => `${significant(100 * risk, 10)}%`;

/** @param {number} risk */
function ofHundred(risk) {
  if (risk < 0.0095) return "fewer than 1 of 100";
  return risk > 0.99 ? "more than 99 of 100" : `about ${Math.round(100 * risk)} of 100`;
}

/**
 * How many of 100 have the event, and how many the competing event. Neither is ever all.
 * @param {number} risk
 */
function ofHundredEach(risk, competing = 0) {
  const [first, second] = [risk, competing].map((share) =>
    share < 0.0095 ? 0 : Math.min(Math.round(100 * share), 99),
  );
  return [first, Math.min(second, 100 - first)];
}

/** @type {(odds: number) => string} */
const times = (odds) => odds.toFixed(odds < 0.995 ? 2 : odds < 9.95 ? 1 : 0);

/**
 * @typedef {object} Format
 * @property {(value: number) => string} level Writes a result.
 * @property {(change: number) => string} size Writes the size of a change in it.
 * @property {string} changeUnit
 */

/** @type {(data: PageData, options: Options) => Format} */
function formatOf({ outcome, words: { unit } }, { baseline_risk: baseline }) {
  const changeUnit = "percentage points";
  if (baseline && baseline < 0.01) {
    return {
      level: (risk) => (risk < 0.00995 ? `${significant(100 * risk, 2)}%` : percent(risk)),
      size: (change) => significant(100 * change, 2),
      changeUnit,
    };
  }
  if (outcome === "score") {
    return {
      level: (score) =>
        `${Math.abs(score) >= 100 ? whole(score) : significant(score, 3)} ${unit}`.trim(),
      size: (change) => (change >= 10 ? whole(change) : significant(change, 2)),
      changeUnit: unit || "the score's units",
    };
  }
  if (outcome === "odds" && !baseline) {
    return {
      level: (odds) => `${times(odds)}×`,
      size: (change) => change.toFixed(2),
      changeUnit: "multiples of the average odds",
    };
  }
  return {
    level: percent,
    size: (change) => (100 * change).toFixed(change >= 0.0295 ? 0 : 1),
    changeUnit,
  };
}

/** @type {(format: Format, amount: number) => string} */
function signed(format, amount) {
  const digits = format.size(Math.abs(amount));
  return /^[0.]+$/.test(digits) ? digits : (amount > 0 ? "+" : "−") + digits;
}

/**
 * A question's answer. A number has the unit that it was typed in.
 * @param {PageData} data
 * @param {Question} question
 * @param {Patient} patient
 */
function answerWords(data, { kind, items, number }, { row, typed }) {
  const [first] = items;
  if (number) return typed.get(first) ?? `${row[first].toFixed(1)} ${number.unit}`.trim();
  if (kind === "choice") return data.items[first].categories[row[first]];
  const [ticked, denied, unknown] = [1, 0, NaN].map((value) =>
    items.filter((item) => Object.is(row[item], value)).map((item) => data.items[item].label),
  );
  if (!unknown.length) return ticked.join(", ") || "none";
  const rest = denied.length ? `no to the other ${denied.length}` : "";
  return [ticked.join(", "), `unknown: ${unknown.join(", ")}`, rest].filter(Boolean).join("; ");
}

/** @type {(data: PageData, question: Question, patient: Patient) => string} */
const statement = (data, question, patient) =>
  `${question.label}: ${answerWords(data, question, patient)}`;
