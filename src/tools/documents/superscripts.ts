// Raised and lowered text, written so that it stays apart from its neighbours: 10² must not read as 102.

const PLAIN = "0123456789+-−=()";
const FORMS = {
  superscript: { characters: "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", sign: "^" },
  subscript: { characters: "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎", sign: "_" },
};

export type Script = keyof typeof FORMS;

/** Numbers get Unicode's own characters, as in `m²` and `H₂O`. Other text is bracketed, as in `x^(n+1)`. */
export function inScript(text: string, script: Script): string {
  const { characters, sign } = FORMS[script];
  const core = text.trim();
  const converted = Array.from(core, (character) => characters[PLAIN.indexOf(character)]);
  return text.replace(core, () => (converted.every(Boolean) ? converted.join("") : `${sign}(${core})`));
}
