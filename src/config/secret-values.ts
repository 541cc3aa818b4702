// Tells a secret from an ordinary setting, by its name and its look. In doubt, a value is a secret.

const SECRET_NAME = new RegExp(
  [
    "key|token|secret|pass|pwd|auth|cred|cookie|session|bearer|jwt|webhook|mnemonic|phrase|private|licen[sc]e",
    "kennwort|senha|contrase|clave|parol|mima",
    "(?<![a-z])(pin|pw|psk|pat|sid|salt|seed|sig|signature|t?otp|mdp|code)(?![a-z])",
  ].join("|"),
  "i",
);
/** Ordinary words that happen to contain a part of `SECRET_NAME`. */
const LOOKALIKE =
  /author(?!i[sz])|keyboard|keyword|monkey|turkey|passenger|compass|tokenizer|(country|language|currency|zip|postal)_code/gi;
/** `TOKEN_FILE` and `AUTH_URL` say where or how a secret is used. `SECRET_PATH` and `WEBHOOK_URL` are one. */
const ABOUT_A_SECRET =
  /(?<!secret|webhook|private)_(FILE|DIR|PATH|SOCK|URL|ENDPOINT|HOST|USER|NAME|MODE|TYPE|METHOD)$/i;
/** A setting or a place, whatever its value looks like. */
const ORDINARY_NAME =
  /(^|_)(DIR|PATH|HOME|ROOT|FILE|CITY|COUNTRY|LOCATION|REGION|LANG|LOCALE|TZ|TIMEZONE|UNITS|ENV|MODE|LEVEL|MODEL|PROFILE|HOST|USER|NAME|EMAIL)$/i;

/** What people type where a program demands a key that its server does not check. */
const PLACEHOLDER =
  /^(sk)?(no(api)?key(required|needed)?|not(needed|required|used|set)|(none|empty|unused|dummy|placeholder|anything|whatever|local|ollama|lmstudio|llamacpp|vllm)(api)?(key|token)?|your(api)?(key|token)(here)?|x+)$/;

/** The letters that commonly follow each letter in an English word. About half of all pairs are not among them. */
const FOLLOWERS: Record<string, string> = {
  a: "bcdfgiklmnprstuvwyz",
  b: "aeilorstu",
  c: "acehiklorstuy",
  d: "adeilorsuvy",
  e: "abcdefghiklmnopqrstuvwxy",
  f: "aefilortuy",
  g: "aeghilnorsuy",
  h: "abeiortuy",
  i: "abcdefgklmnoprstvxz",
  j: "aeou",
  k: "aeios",
  l: "adefiklopstuvy",
  m: "abeilmopsu",
  n: "acdefgiklmnoprstuvy",
  o: "abcdefgijklmnoprstuvwxy",
  p: "aehiloprstu",
  q: "u",
  r: "abcdefgiklmnoprstuvwy",
  s: "acefhiklmopstuwy",
  t: "acefhiloprstuwy",
  u: "abcdefgilmnprst",
  v: "aeio",
  w: "aehinors",
  x: "ceipt",
  y: "eilmnopst",
  z: "aei",
};

/** Syllables of common letters, as in "postgres" and "campfire". */
const COMPOUND = /^(?:[b-df-hk-npr-tw]{1,4}[aeiouy]{1,2}){2,}[b-df-hk-npr-tw]{0,3}$/i;

const MAX_PLAIN = 300;

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name.replace(LOOKALIKE, "_"));
}

/** A password is never a placeholder: however weak it is, it may be the real one. */
export function isPlaceholder(name: string, value: string): boolean {
  return /key|token|authorization/i.test(name) && PLACEHOLDER.test(value.toLowerCase().replace(/[\s._<>-]/g, ""));
}

/** Whether the value of a variable is a secret as a whole. */
export function isSecret(name: string, value: string): boolean {
  if (isSecretName(name)) return !(ABOUT_A_SECRET.test(name) && looksPlain(value));
  return !ORDINARY_NAME.test(name) && !looksPlain(value);
}

/** Whether a value is made of words and small numbers, such as `production`, `eu-west-1` or a public address. */
export function looksPlain(value: string): boolean {
  if (value.length > MAX_PLAIN) return false;
  const hasLogin = /^[\w.@-]+:[a-z][^/]*$|:[^/]*@|\/\/[^/]*@/i.test(value);
  // As in a query, a connection string or JSON.
  const hasSecretSetting = value.match(/[\w-]+(?="?\s*=|"\s*:)/g)?.some(isSecretName);
  if (hasLogin || hasSecretSetting) return false;
  const isAddress = /^([a-z][a-z\d+]*:\/\/|~?\.{0,2}\/|[a-z]:\\)|^[\w.+@-]+\.[a-z]{2,}(:\d+)?$/i.test(value);
  const withoutHostNumbers = value.replace(/\b\d{1,3}(\.\d{1,3}){3}\b|:\d{1,5}(?=\/|$)/g, "");
  const words = withoutHostNumbers.split(isAddress ? /[\s_.,:/\\@~?=&+-]+/ : /[\s_.,:/-]+/).filter(Boolean);
  // Four or more full words may be a passphrase, and a long number in groups a card or a licence.
  const isPassphrase = !isAddress && words.length >= 4 && words.every(({ length }) => length >= 3);
  const digits = withoutHostNumbers.replace(/\D/g, "").length;
  return (
    !isPassphrase &&
    digits <= 8 &&
    words.every((word) => isWord(isAddress ? word.replace(/(?<=[a-z])\d$/, "") : word, isAddress))
  );
}

/** Whether it could be a word, a short abbreviation, a small number, or a label such as `v2`, `s3` and `8b`. */
function isWord(word: string, inAddress: boolean): boolean {
  if (/^(\d{1,5}|[a-z]{1,3}\d?|(?=.*[aeiou])[a-z]{4}|\d{1,3}[a-z]|https?|smtp)$/.test(word)) return true;
  // A script without capital letters, such as Chinese, is not one that keys are written in.
  if (/^\p{Lo}[\p{Lo}\p{M}]*$/u.test(word)) return true;
  if (!/^(\p{Lu}?\p{Ll}+|(\p{Lu}\p{Ll}{2,})+|\p{Lu}+)$/u.test(word) || word.length > 20) return false;
  // Random letters have pairs that words seldom have. A name may have two of them, and a compound word one.
  const pairs = [...word.toLowerCase().matchAll(/([a-z])(?=([a-z]))/g)];
  const odd = pairs.filter(([, first = "", second = ""]) => !FOLLOWERS[first]?.includes(second));
  if (inAddress || /^\p{Lu}\p{Ll}+$/u.test(word)) return odd.length <= 2;
  return odd.length <= (COMPOUND.test(word) ? 1 : 0);
}
