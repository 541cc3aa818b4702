// Bar charts. Every value is also there as text, so none depends on seeing a length or a colour.
import type { VNode } from "preact";

export interface Bar {
  label: string;
  value: number;
  /** The value in words. */
  text: string;
  /** The one that the others are compared with is drawn in grey. */
  isBaseline?: boolean;
}

function largestOf(bars: Bar[]): number {
  return Math.max(...bars.map(({ value }) => value)) || 1;
}

export function Meter({ share, isBaseline }: { share: number; isBaseline?: boolean }): VNode {
  return (
    <span class={`meter ${isBaseline ? "baseline" : ""}`} aria-hidden="true">
      <i style={{ width: `${Math.min(1, share) * 100}%` }} />
    </span>
  );
}

/** `full` is the value of a bar of full length, and by default the largest. */
export function Bars({ title, bars, full = largestOf(bars) }: { title: string; bars: Bar[]; full?: number }): VNode {
  return (
    <figure class="bars">
      <figcaption>{title}</figcaption>
      <ul>
        {bars.map(({ label, value, text, isBaseline }) => (
          <li key={label}>
            <span class="one-line" title={label}>
              {label}
            </span>
            <Meter share={value / full} isBaseline={isBaseline} />
            <span class="number">{text}</span>
          </li>
        ))}
      </ul>
    </figure>
  );
}

/** For values over time. The first, the middle and the last column are labelled. */
export function Columns({ title, bars }: { title: string; bars: Bar[] }): VNode {
  const full = largestOf(bars);
  const highest = bars.find(({ value }) => value === full);
  return (
    <figure class="columns">
      <figcaption>
        {title}{" "}
        {highest && (
          <small>
            Most: {highest.text}, {highest.label}
          </small>
        )}
      </figcaption>
      <ol>
        {bars.map(({ label, value, text }) => (
          <li key={label} title={`${label}: ${text}`}>
            <i style={{ height: `${(value / full) * 100}%` }} class={value > 0 ? undefined : "none"} />
            <span class="hidden">{`${label}: ${text}`}</span>
          </li>
        ))}
      </ol>
      <div class="axis" aria-hidden="true">
        {[0, Math.floor(bars.length / 2), -1].map((at) => (
          <small key={at}>{bars.at(at)?.label}</small>
        ))}
      </div>
    </figure>
  );
}
