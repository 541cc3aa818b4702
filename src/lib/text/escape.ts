// Keeps text from being read as HTML, or as a markup that escapes in the same way.

/** For text between tags. In an attribute, quotes need escaping too. */
export function escapeMarkup(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
