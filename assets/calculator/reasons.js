"use strict";
// Why this number, the attention map, and the list of answers for a printout.

const MOST_REASONS = 8;
const MOST_ATTENDED = 16;
// Short enough that a click never waits noticeably for the explanation.
const SLICE_MILLISECONDS = 5;
// The gauge is painted first, and a quick next answer saves the work altogether.
const DELAY_MILLISECONDS = 100;

/** @typedef {{text: string, amount: number, follows: boolean}} Reason */

/** @type {(data: PageData, patient: Patient, items: Part) => string} */
function partWords(data, patient, items) {
  const question = data.questions[data.items[items[0]].question];
  const [label, ...others] = items.map((item) => data.items[item].label);
  if (question.kind !== "checkboxes") {
    const slots = {
      statement: statement(data, question, patient),
      inputs: others.join(" and ").toLowerCase(),
    };
    return others.length ? say(TEMPLATES.WITH_INPUTS, slots) : slots.statement;
  }
  if (patient.row[items[0]]) return label;
  if (!others.length) {
    return say(TEMPLATES.STATEMENT, { label, answer: data.items[items[0]].categories[0] });
  }
  const unticked = say(TEMPLATES.UNTICKED_COUNT, { count: items.length });
  const answer = items.length === question.items.length ? TEMPLATES.NONE_TICKED : unticked;
  return say(TEMPLATES.STATEMENT, { label: question.label, answer });
}

/** @type {(data: PageData, patient: Patient, contribution: {items: Part, amount: number}) => Reason} */
function reasonOf(data, patient, { items, amount }) {
  const follows = items.some((item) => data.items[item].followsOutcome);
  return { text: partWords(data, patient, items), amount, follows };
}

/**
 * The largest reasons, and the rest as one, so that the sum is kept.
 * @param {Reason[]} reasons
 */
function largestReasons(reasons) {
  const sorted = [...reasons].sort((a, b) => Math.abs(b.amount) - Math.abs(a.amount));
  if (sorted.length <= MOST_REASONS + 1) return sorted;
  const rest = sorted.slice(MOST_REASONS).map(({ amount }) => amount);
  const others = {
    text: say(TEMPLATES.OTHER_ANSWERS, { count: rest.length }),
    amount: sum(rest),
    follows: false,
  };
  return [...sorted.slice(0, MOST_REASONS), others];
}

/**
 * @param {Model} model
 * @param {Patient} patient
 * @param {Reason[]} reasons
 */
function drawReasons(model, { row, options, view }, reasons) {
  const format = formatOf(model.data, options);
  const longest = Math.max(...reasons.map(({ amount }) => Math.abs(amount))) || 1;
  const rows = reasons.map(({ text, amount, follows }) => {
    const bar = element("div", amount > 0 ? "up" : "down");
    bar.style.width = `${(100 * Math.abs(amount)) / longest}%`;
    const cells = [
      follows ? say(TEMPLATES.FOLLOWS_OUTCOME, { statement: text }) : text,
      signed(format, amount),
      bar,
    ];
    return element("tr", "", ...cells.map((cell) => element("td", "", cell)));
  });
  const [start, end] = [blankRow(model.data), row].map((form) =>
    format.level(headlineOf(resultOf(model, form, options))),
  );
  const lead = say(TEMPLATES.REASONS_LEAD, {
    ...view.slots,
    start,
    end,
    change_unit: wordingOf(model.data, options).changeUnit,
  });
  byId("reasons").replaceChildren(element("p", "", lead), element("table", "", ...rows));
  byId("follows").hidden = !reasons.some(({ follows }) => follows);
}

/** Works out one patient's explanation in slices, between which the page stays responsive. */
class Explainer {
  /**
   * @param {Model} model
   * @param {Patient} patient
   */
  constructor(model, patient) {
    this.model = model;
    this.patient = patient;
    this.steps = contributions(model, patient.row, patient.options);
    this.isOver = false;
    byId("reasons").replaceChildren(element("p", "quiet", "Working it out…"));
    byId("follows").hidden = true;
    setTimeout(() => this.work(SLICE_MILLISECONDS), DELAY_MILLISECONDS);
  }

  /** @param {number} milliseconds How long it may take before it pauses. */
  work(milliseconds) {
    const deadline = performance.now() + milliseconds;
    while (!this.isOver && performance.now() < deadline) {
      const step = this.steps.next();
      if (!step.done) continue;
      const reasons = step.value.map((contribution) =>
        reasonOf(this.model.data, this.patient, contribution),
      );
      drawReasons(this.model, this.patient, largestReasons(reasons));
      this.isOver = true;
    }
    if (!this.isOver) setTimeout(() => this.work(milliseconds));
  }

  cancel() {
    this.isOver = true;
  }
}

/**
 * Of a long form, it shows the questions that get the most attention.
 * @param {Model} model
 * @param {Row} row
 */
function drawAttention(model, row) {
  const { questions } = model.data;
  const weights = meanAttention(model, row);
  const received = questions.map((_, key) => sum(weights.map((query) => query[key])));
  const shown = range(questions.length)
    .sort((a, b) => received[b] - received[a])
    .slice(0, MOST_ATTENDED);
  const labels = shown.map((question) => questions[question].label);
  const most = say(TEMPLATES.MOST_ATTENDED, { questions: labels.slice(0, 3).join("; ") });
  const part =
    shown.length < questions.length
      ? ` ${say(TEMPLATES.TOP_ATTENDED, { count: shown.length })}`
      : "";
  const map = shown.map((query) => shown.map((key) => weights[query][key]));
  byId("heatmap").replaceChildren(element("p", "", most + part), heatmap(labels, map, most));
}

/** @type {(data: PageData, patient: Patient) => void} */
function listAnswers(data, patient) {
  const answered = data.questions.filter((question) => isAnswered(question, patient.row));
  const lines = answered.map((question) => element("li", "", statement(data, question, patient)));
  byId("given").replaceChildren(...lines);
  byId("printed").textContent = say(TEMPLATES.ASSESSED, { date: new Date().toDateString() });
}
