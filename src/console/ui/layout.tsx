// How a screen is laid out: a list beside its detail, a heading, tabs, and a page that scrolls.
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "./icons.tsx";

interface SplitProps {
  list: ComponentChildren;
  children: ComponentChildren;
  /** A phone has room for only one of the two. */
  showing: "list" | "detail";
}

export function Split({ list, children, showing }: SplitProps): VNode {
  const root = useRef<HTMLDivElement>(null);
  const wasShowing = useRef(showing);
  useLayoutEffect(() => {
    // The pane that had the keyboard's focus may just have been hidden.
    const [shown, other] = ["detail", "list"].map((pane) =>
      root.current?.querySelector<HTMLElement>(`:scope > .${pane}`),
    );
    const [next, previous] = showing === "detail" ? [shown, other] : [other, shown];
    if (wasShowing.current !== showing && previous?.offsetParent === null) next?.focus();
    wasShowing.current = showing;
  }, [showing]);
  return (
    <div class={`split showing-${showing}`} ref={root}>
      <div class="pane list" tabIndex={-1}>
        {list}
      </div>
      <div class="pane detail" tabIndex={-1}>
        {children}
      </div>
    </div>
  );
}

interface HeaderProps {
  title: string;
  /** The screen's own heading is 1, and that of a detail is 2. */
  level?: 1 | 2;
  /** Where a phone's back button leads. */
  back?: string;
  badge?: ComponentChildren;
  children?: ComponentChildren;
}

export function Header({ title, level = 1, back, badge, children }: HeaderProps): VNode {
  const Heading = level === 1 ? "h1" : "h2";
  return (
    <div class="header">
      {back && (
        <a class="button quiet square back" href={back} aria-label="Back to the list">
          <Icon name="back" />
        </a>
      )}
      <Heading class="one-line">{title}</Heading>
      {badge}
      <div class="actions">{children}</div>
    </div>
  );
}

export interface Tab {
  title: string;
  href: string;
  isCurrent: boolean;
  count?: number;
}

export function Tabs({ label, tabs }: { label: string; tabs: Tab[] }): VNode {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map(({ title, href, isCurrent, count }) => (
        <a key={title} href={href} aria-current={isCurrent ? "page" : undefined}>
          {title} {count ? <span class="count">{count}</span> : null}
        </a>
      ))}
    </nav>
  );
}

export function Page({
  label,
  isWide,
  children,
}: {
  label: string;
  isWide?: boolean;
  children: ComponentChildren;
}): VNode {
  return (
    <div class="scroll" role="region" aria-label={label} tabIndex={0}>
      <div class={`page stack ${isWide ? "wide" : ""}`}>{children}</div>
    </div>
  );
}

interface ListRowProps {
  href: string;
  isCurrent: boolean;
  title: ComponentChildren;
  aside?: ComponentChildren;
  /** Further lines, each of which is cut to fit. */
  lines?: ComponentChildren[];
  /** A passage, of which a few lines are shown. */
  excerpt?: string;
}

export function ListRow({ href, isCurrent, title, aside, lines = [], excerpt }: ListRowProps): VNode {
  return (
    <a class="list-row" href={href} aria-current={isCurrent ? "true" : undefined}>
      <span class="top">
        <span class="title one-line">{title}</span>
        <span class="aside">{aside}</span>
      </span>
      {lines.map((line, index) => (
        <span key={index} class="line one-line">
          {line}
        </span>
      ))}
      {excerpt && <span class="line excerpt">{excerpt}</span>}
    </a>
  );
}
