const formatter = (options) => new Intl.NumberFormat("en", options).format;
const rounded = formatter({ maximumSignificantDigits: 3 });

export const unit = (name) => name.replace("cm-1", "cm⁻¹");
export const count = formatter({ maximumFractionDigits: 0 });
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const rate = (perSecond) => `${rounded(perSecond)} /s`;
export const duration = (s) => (s < 1 ? `${count(s * 1000)} ms` : `${rounded(s)} s`);
export const length = (um) => (um < 1000 ? `${rounded(um)} µm` : `${rounded(um / 1000)} mm`);

/** The whole picture's area sets the unit and the decimals, so that a column lines up. */
export function area(um2, whole) {
  const [per, unit] = whole < 1e5 ? [1, "µm²"] : [1e6, "mm²"];
  const decimals = Math.max(3 - Math.floor(Math.log10(whole / per || 1)), 0);
  const fixed = formatter({ minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  const least = 10 ** -decimals;
  return um2 && um2 / per < least ? `<${fixed(least)} ${unit}` : `${fixed(um2 / per)} ${unit}`;
}

/** Never rounds a few to none, or nearly all to all. */
export function percent(part, whole = 1) {
  if (!whole) return "–";
  const share = (100 * part) / whole;
  if (share > 0 && share < 0.05) return "<0.1%";
  if (share < 100 && share >= 99.95) return ">99.9%";
  return `${share.toFixed(1)}%`;
}

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function clock(seconds) {
  const time = new Date(seconds * 1000);
  const today = time.toDateString() === new Date().toDateString();
  const day = today ? "" : `${time.toLocaleDateString("en-GB", { day: "numeric", month: "short" })} `;
  return day + time.toLocaleTimeString("en-GB");
}
