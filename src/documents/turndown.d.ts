// The package has no types. These are the parts in use.
declare module "turndown" {
  export interface Element {
    children: ArrayLike<Element>;
    rowSpan: number;
    colSpan: number;
    getAttribute(name: string): string | null;
  }

  export default class Turndown {
    constructor(options: Record<string, string>);
    escape: (text: string) => string;
    addRule(name: string, rule: { filter: string[]; replacement(content: string, node: Element): string }): this;
    turndown(html: string | Element): string;
  }
}
