"use strict";
// Reads the form. Its fields are the only record of the answers, so what is seen is what is used.

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(field: Element, part: string) => HTMLInputElement[]} */
const inputsOf = (field, part) => Array.from(field.querySelectorAll(`input[data-part=${part}]`));

class Unreadable extends Error {}

/**
 * A number with either decimal mark, or null if the field is blank. A browser's own number field
 * would drop a comma, and read 0,5 as 5.
 * @param {string} typed
 */
function readNumber(typed) {
  const text = typed.normalize("NFKC").trim().replace("−", "-");
  if (!text) return null;
  if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    const [whole, decimal] = [text.replace(",", ""), text.replace(",", ".")];
    throw new Unreadable(say(TEMPLATES.AMBIGUOUS_NUMBER, { text, whole, decimal }));
  }
  if (!/^[-+]?(\d+[.,]?\d*|[.,]\d+)$/.test(text)) {
    throw new Unreadable(say(TEMPLATES.NOT_A_NUMBER, { in_unit: "" }));
  }
  return Number(text.replace(",", "."));
}

/**
 * A field's own unit may be typed after the number.
 * @param {string} typed
 * @param {string} unit
 */
function withoutUnit(typed, unit) {
  const text = typed.trim();
  const hasUnit = text.length > unit.length && text.toLowerCase().endsWith(unit.toLowerCase());
  return hasUnit ? text.slice(0, text.length - unit.length).trim() : text;
}

/** @type {(feet: number | null, inches: number | null) => number | null} */
function totalInches(feet, inches) {
  if (feet === null) return inches;
  if (feet < 0 || Number(inches) < 0) throw new Unreadable(TEMPLATES.NEGATIVE_HEIGHT);
  // 5.10 is more likely to mean 5 ft 10 in than 5.1 ft.
  if (!Number.isInteger(feet)) throw new Unreadable(TEMPLATES.PARTIAL_FEET);
  if (feet && Number(inches) >= 12) {
    throw new Unreadable(TEMPLATES.TOO_MANY_INCHES);
  }
  return 12 * feet + Number(inches);
}

/**
 * @typedef {object} Reading
 * @property {unknown} answer As `readAnswers` takes it.
 * @property {string} [typed] A number as it was typed, with its unit.
 * @property {string} [problem] Why it is not used.
 * @property {boolean} [isUnreadable] Whether it is no number at all.
 * @property {string} [status] How it is understood.
 */

/** @type {(field: HTMLElement, rules: NumberRules) => Reading} */
function readNumberField(field, rules) {
  const unit = rules.units[field.querySelector("select")?.selectedIndex ?? 0];
  const name = unit.withFeet ? "in" : unit.name;
  const text = withoutUnit(inputsOf(field, "number")[0].value, name);
  const feet = unit.withFeet ? withoutUnit(inputsOf(field, "feet")[0].value, "ft") : "";
  const parts = [feet && `${feet} ft`, text && `${text} ${name}`];
  const typed = parts.join(" ").trim();
  try {
    const number = totalInches(readNumber(feet), readNumber(text));
    if (number === null) return { answer: null };
    const answer = number * unit.size + unit.zero;
    // The unit follows the number on the form, so it is often chosen second.
    const isKept = field.classList.contains("unit-changed");
    const status = isKept ? say(TEMPLATES.NOT_CONVERTED, { typed }) : "";
    if (isPlausible(rules, answer)) return { answer, typed, status };
    return {
      answer: null,
      typed,
      problem: say(TEMPLATES.IMPLAUSIBLE, { expected: unit.expected }),
    };
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    const quoted = `“${unit.withFeet ? typed : text}”`;
    return {
      answer: null,
      typed: quoted,
      isUnreadable: true,
      problem: say(TEMPLATES.FIELD_NOT_USED, { typed: quoted, problem: error.message }),
    };
  }
}

/** @type {(field: HTMLElement, labels: string[]) => Reading} */
function readChoiceField(field, labels) {
  const { value } = /** @type {HTMLInputElement} */ (field.querySelector(":checked"));
  return { answer: value === "" ? null : labels[Number(value)] };
}

/**
 * Once anything is ticked, the other options count as "no", but for those marked as not sure.
 * @type {(field: HTMLElement, options: Item[]) => Reading}
 */
function readGroupField(field, options) {
  const [ticked, unsure, none] = ["ticked", "unsure", "none"].map((part) =>
    inputsOf(field, part).map((box) => box.checked),
  );
  if (![...ticked, ...none].includes(true)) {
    return { answer: null, status: TEMPLATES.GROUP_UNKNOWN };
  }
  const unknown = options.filter((_, i) => unsure[i]).map(({ label }) => label);
  return {
    answer: Object.fromEntries(
      options.map(({ option }, i) => [option, unsure[i] ? null : ticked[i]]),
    ),
    status: unknown.length
      ? say(TEMPLATES.GROUP_PARTLY_UNKNOWN, { options: unknown.join("; ") })
      : TEMPLATES.GROUP_ANSWERED,
  };
}

/** @type {(data: PageData, question: Question, field: HTMLElement) => Reading} */
function readField(data, { kind, items, number }, field) {
  if (number) return number.derived ? { answer: null } : readNumberField(field, number);
  const parts = items.map((item) => data.items[item]);
  return kind === "choice"
    ? readChoiceField(field, parts[0].categories)
    : readGroupField(field, parts);
}

/**
 * If a derived number is implausible, one of its inputs is wrong, and nothing says which.
 * @param {PageData} data
 * @param {Reading[]} readings The inputs of such a number are changed to unknown.
 * @returns {Row}
 */
function rowOf(data, readings) {
  const answers = Object.fromEntries(
    data.questions.map(({ name }, i) => [name, readings[i].answer]),
  );
  try {
    return readAnswers(data, answers).row;
  } catch (error) {
    const refused = error instanceof BadAnswer && error.question;
    const question = data.questions.find(({ name }) => name === refused);
    if (!question?.number?.derived) throw error;
    const problem = say(TEMPLATES.IMPLAUSIBLE_DERIVED, { label: question.label });
    for (const item of question.number.derived.inputs) {
      Object.assign(readings[data.items[item].question], { answer: null, problem });
    }
    return rowOf(data, readings);
  }
}

/** @returns {{risk: number | null, problem?: string}} */
function readBaseline() {
  const text = document.querySelector("input#baseline") ? inputById("baseline").value : "";
  try {
    const number = readNumber(withoutUnit(text, "%"));
    if (number === null) return { risk: null };
    if (number > 0 && number < 100) return { risk: number / 100 };
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
  }
  return { risk: null, problem: say(TEMPLATES.UNUSED_BASELINE, { typed: text }) };
}

/** @type {(id: string) => HTMLInputElement} */
const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @type {() => HTMLSelectElement | null} */
const horizonMenu = () => document.querySelector("select#horizon");

/**
 * Reads every field, and says beside each how it was understood.
 * @param {PageData} data
 * @param {EventTarget | null} typingIn A half-typed number is not yet marked as a mistake.
 * @returns {Patient}
 */
function readForm(data, typingIn) {
  const fields = data.questions.map((_, position) => byId(`q${position}`));
  const readings = data.questions.map((question, i) => readField(data, question, fields[i]));
  const row = rowOf(data, readings);
  const view = data.views[horizonMenu()?.selectedIndex ?? 0];
  const baseline = readBaseline();
  const options = { horizon: view.horizon, baseline_risk: baseline.risk };
  /** @type {Patient} */
  const patient = { row, options, view, typed: new Map(), unused: [] };
  data.questions.forEach((question, position) => {
    const { typed, problem, isUnreadable, status } = readings[position];
    if (typed) patient.typed.set(question.items[0], typed);
    const unused = isUnreadable ? TEMPLATES.UNUSED_UNREADABLE : TEMPLATES.UNUSED_IMPLAUSIBLE;
    if (problem) patient.unused.push(say(unused, { label: question.label, typed: typed ?? "" }));
    const [input] = inputsOf(fields[position], "number");
    const isMarked = Boolean(problem) && input !== typingIn;
    const isDerived = question.number?.derived && isAnswered(question, row);
    const line = byId(`q${position}-status`);
    line.textContent = isMarked
      ? String(problem)
      : isDerived
        ? statement(data, question, patient)
        : (status ?? "");
    line.classList.toggle("problem", isMarked);
    input?.setAttribute("aria-invalid", String(isMarked));
  });
  if (baseline.problem) patient.unused.push(baseline.problem);
  return patient;
}

/**
 * Keeps a group's boxes from contradicting the one that was just ticked.
 * @param {HTMLInputElement} box
 * @param {Element} field
 */
function resolveTicks(box, field) {
  const [ticked, unsure, none] = ["ticked", "unsure", "none"].map((part) => inputsOf(field, part));
  const contradicted = none.includes(box)
    ? ticked
    : ticked.includes(box)
      ? [...none, unsure[ticked.indexOf(box)]]
      : [ticked[unsure.indexOf(box)]];
  for (const other of contradicted) other.checked = false;
}

/**
 * Shows the field for feet where the unit has them. A hidden one is emptied, lest it come back.
 * @param {PageData} data
 */
function showFeet(data) {
  data.questions.forEach(({ number }, position) => {
    const field = byId(`q${position}`);
    const [feet] = inputsOf(field, "feet");
    if (!number || !feet?.parentElement) return;
    const { withFeet } = number.units[field.querySelector("select")?.selectedIndex ?? 0];
    feet.parentElement.hidden = !withFeet;
    if (!withFeet) feet.value = "";
  });
}

/** Clears every answer. The chosen units hold for the next patient. */
function clearForm() {
  const form = /** @type {HTMLFormElement} */ (byId("form"));
  const units = Array.from(form.querySelectorAll("select")).filter(
    (m) => m.dataset.part === "unit",
  );
  const chosen = units.map((menu) => menu.selectedIndex);
  form.reset();
  units.forEach((menu, position) => (menu.selectedIndex = chosen[position]));
  if (byId("baseline")) inputById("baseline").value = "";
  const horizon = horizonMenu();
  if (horizon) horizon.selectedIndex = horizon.length - 1;
}
