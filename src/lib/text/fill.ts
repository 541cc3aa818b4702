/** Fills each `{{name}}` of a prompt, in one pass, so that a value is never read as a template. */
export function fill(template: string, values: Record<string, string>): string {
  return template.replace(/\{\{(\w+)\}\}/g, (whole, name: string) => values[name] ?? whole).trim();
}
