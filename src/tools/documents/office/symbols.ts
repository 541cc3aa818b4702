// The Symbol and Wingdings fonts draw other signs for ordinary codes: an "m" in Symbol is the μ of "5 μg".

/** The signs for the codes from 0x20, and from 0xa0. */
const SYMBOL_LOW = " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼";
const SYMBOL_HIGH = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑";
const WINGDINGS: Record<number, string> = {
  0x28: "☎",
  0x2a: "✉",
  0x4a: "☺",
  0x4c: "☹",
  0x6c: "●",
  0x6e: "■",
  0x6f: "☐",
  0x71: "☐",
  0x72: "☐",
  0x78: "☒",
  0xa7: "▪",
  0xa8: "☐",
  0xd8: "➢",
  0xdf: "←",
  0xe0: "→",
  0xe8: "→",
  0xfb: "✗",
  0xfc: "✓",
  0xfd: "☒",
  0xfe: "☑",
};
const WINGDINGS_2: Record<number, string> = {
  0x4f: "✗",
  0x50: "✓",
  0x51: "☒",
  0x52: "☑",
  0x53: "☒",
  0x54: "☒",
  0xa3: "☐",
};

const FONTS = new Map<string | undefined, (code: number) => string | undefined>([
  ["Symbol", (code) => SYMBOL_LOW[code - 0x20] ?? SYMBOL_HIGH[code - 0xa0]],
  ["Wingdings", (code) => WINGDINGS[code]],
  ["Wingdings 2", (code) => WINGDINGS_2[code]],
]);

/** The text as it looks in that font. A sign that is not known is named by its font and code. */
export function inFont(text: string, font: string | undefined): string {
  const signOf = FONTS.get(font);
  if (!signOf) return text;
  // Word often stores these codes with 0xf000 added.
  return text.replace(/[!-\u00ff\uf020-\uf0ff]/g, (character) => {
    const code = character.charCodeAt(0) % 0x100;
    return code === 0x20 ? " " : (signOf(code) ?? `[${font} symbol ${code}]`);
  });
}
