// Numbers as a reader writes them.

const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 20 });

export const rounded = (x, digits = 3) => Number(x.toPrecision(digits));

/** To `digits` significant figures, though whole digits are kept; the very large and very small with a power of ten. */
export function number(x, digits = 3) {
  if (!Number.isFinite(x)) return Number.isNaN(x) ? "–" : x > 0 ? "∞" : "−∞";
  const size = Math.abs(x);
  if (size === 0) return "0";
  const sign = x < 0 ? "−" : "";
  if (size >= 1e-4 && size < 1e6) return sign + grouped.format(size >= 10 ** digits ? Math.round(size) : rounded(size, digits));
  const [mantissa, exponent] = size.toExponential(digits - 1).split("e");
  const power = exponent.replace("+", "").replace("-", "⁻").replace(/\d/g, (digit) => SUPERSCRIPTS[digit]);
  return `${sign}${Number(mantissa) === 1 ? "" : `${Number(mantissa)}×`}10${power}`;
}

export const withUnit = (text, unit) => (!unit ? text : `${text}${/^[°%×]/.test(unit) ? "" : "\u00a0"}${unit}`);

export const titled = (label, unit) => (unit ? `${label} (${unit})` : label);

/** A value for a text field, in a form that `parse` reads back. */
export function editable(x) {
  const short = rounded(x, 6);
  return short === 0 || (Math.abs(short) >= 1e-5 && Math.abs(short) < 1e7) ? grouped.format(short + 0) : short.toExponential();
}

/** The number in a text, or NaN. A comma groups thousands in "22,000" and is a decimal point in "0,5". */
export function parse(text) {
  const tight = text.replace(/\s/g, "").replace("−", "-");
  const plain = /^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(tight) ? tight.replaceAll(",", "") : tight.replace(",", ".");
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
}

/** A parameter's value in words. */
export const setting = (parameter, value) =>
  withUnit(parameter.kind === "choice" ? parameter.labels[parameter.values.indexOf(value)] : number(value, 4), parameter.unit);
