"use strict";
// Reads what was typed into a number's fields, as clinrisk/ui/clinic/entries.py does.

/**
 * @typedef {object} Entry
 * @property {Unit} unit
 * @property {string[]} texts The feet, which are "" in any other unit, and the number.
 * @property {number | null} number In that unit. It is null if the text is blank or unreadable.
 * @property {string} [problem] Why the text is unreadable.
 * @property {Entry} [reread] The same text in the field's new unit, until one of the two is chosen.
 * @property {boolean} [isConfirmed] Whether `unit` was chosen, although the field's had changed.
 */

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
  if (Number(feet) < 0 || Number(inches) < 0) throw new Unreadable(TEMPLATES.NEGATIVE_HEIGHT);
  if (feet === null) return inches;
  // 5.10 is more likely to mean 5 ft 10 in than 5.1 ft.
  if (!Number.isInteger(feet)) throw new Unreadable(TEMPLATES.PARTIAL_FEET);
  if (feet && Number(inches) >= 12) {
    throw new Unreadable(TEMPLATES.TOO_MANY_INCHES);
  }
  return 12 * feet + Number(inches);
}

/** @type {(unit: Unit) => string} */
const lastUnitName = (unit) => (unit.withFeet ? "in" : unit.name);

/** @type {(unit: Unit, texts: string[]) => Entry} */
function readEntry(unit, texts) {
  try {
    const feet = readNumber(withoutUnit(texts[0], "ft"));
    const number = readNumber(withoutUnit(texts[1], lastUnitName(unit)));
    return { unit, texts, number: unit.withFeet ? totalInches(feet, number) : number };
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    return { unit, texts, number: null, problem: error.message };
  }
}

/**
 * The entry in a field whose unit is now `unit`. Its own unit is in doubt if its text can be read
 * in both: "120" can, and "120 kg" can't. Nor can feet with inches, which are two numbers.
 * @type {(entry: Entry, unit: Unit) => Entry}
 */
function entryUnder(entry, unit) {
  if (unit === entry.unit || entry.isConfirmed) return entry;
  const reread = readEntry(unit, ["", entry.texts.join(" ").trim()]);
  if (entry.number === null) return reread;
  return reread.problem ? entry : { ...entry, reread };
}

/** @type {(entry: Entry) => number} */
const inSchemaUnit = ({ unit, number }) => Number(number) * unit.size + unit.zero;

/**
 * The number in another unit, to a tenth, or to a hundredth under 10.
 * @type {(entry: Entry, unit: Unit) => number}
 */
function converted(entry, unit) {
  const number = (inSchemaUnit(entry) - unit.zero) / unit.size;
  return Number(fixed(number, Math.abs(number) < 10 ? 2 : 1));
}

/** @type {(unit: Unit, number: number) => string[]} */
function textsOf(unit, number) {
  if (!unit.withFeet) return ["", significant(number, 10)];
  const feet = Math.floor(number / 12);
  return [String(feet), significant(number - 12 * feet, 10)];
}

/** @type {(unit: Unit, texts: string[]) => string} */
const withUnits = (unit, [feet, last]) =>
  [feet && `${feet} ft`, last && `${last} ${lastUnitName(unit)}`].join(" ").trim();

/** @type {(entry: Entry) => string} */
function entryWords({ unit, texts, number }) {
  if (number !== null) return withUnits(unit, textsOf(unit, number));
  return `“${unit.withFeet ? withUnits(unit, texts) : texts[1].trim()}”`;
}

/**
 * Inches are left as typed: "176 in" is easier to recognize than "14 ft 8 in".
 * @type {(entry: Entry) => string}
 */
const asOneNumber = ({ unit, number }) => withUnits(unit, ["", significant(Number(number), 10)]);

/** @type {(entry: Entry, unit: Unit) => string} */
const withConversion = (entry, unit) =>
  say(TEMPLATES.CONVERTED, {
    typed: entryWords(entry),
    converted: withUnits(unit, textsOf(unit, converted(entry, unit))),
  });
