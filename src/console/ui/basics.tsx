// The small parts that every screen is made of.
import type { ComponentChildren, VNode } from "preact";
import type { Query } from "../hooks.ts";
import { Icon, type IconName } from "./icons.tsx";

export type Tone = "plain" | "good" | "warning" | "error";

export interface Children {
  children?: ComponentChildren;
}

interface ButtonProps extends Children {
  kind?: "primary" | "quiet" | "danger";
  icon?: IconName;
  /** The name of a button that shows only its icon. */
  label?: string;
  /** Without it, the button submits its form. */
  onClick?(): void;
  isBusy?: boolean;
  disabled?: boolean;
}

export function Button({ kind, icon, label, onClick, isBusy, disabled, children }: ButtonProps): VNode {
  return (
    <button
      type={onClick ? "button" : "submit"}
      class={`button ${kind ?? ""} ${children ? "" : "square"}`}
      aria-label={label}
      title={label}
      // A disabled button would lose the keyboard's focus while it works.
      aria-disabled={isBusy}
      disabled={disabled}
      onClick={() => onClick?.()}
    >
      {isBusy ? <Spinner /> : icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

/** A link that looks like a button with only an icon. */
export function IconLink({ icon, label, href }: { icon: IconName; label: string; href: string }): VNode {
  return (
    <a class="button quiet square" href={href} aria-label={label} title={label}>
      <Icon name={icon} />
    </a>
  );
}

export function Spinner(): VNode {
  return <span class="spinner" aria-hidden="true" />;
}

export function Badge({ tone = "plain", children }: Children & { tone?: Tone }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export const ICON_OF: Record<Tone, IconName> = { plain: "info", good: "check", warning: "alert", error: "alert" };

export function Note({ tone = "plain", action, children }: Children & { tone?: Tone; action?: VNode }): VNode {
  return (
    <div class={`note ${tone}`}>
      <Icon name={ICON_OF[tone]} />
      <div class="grow">{children}</div>
      {action}
    </div>
  );
}

/** Shows an action's error, if it has one. */
export function Failure({ error, onRetry }: { error: string | undefined; onRetry?(): void }): VNode | null {
  if (error === undefined) return null;
  return (
    <div role="alert">
      <Note tone="error" action={onRetry && <Button onClick={onRetry}>Try again</Button>}>
        {error}
      </Note>
    </div>
  );
}

export function Waiting({ children = "Loading…" }: Children): VNode {
  return (
    <p class="waiting" role="status">
      <Spinner /> {children}
    </p>
  );
}

/** Shows a query's data, or else that it is loading or has failed. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: Query<Data>;
  children: (data: Data) => ComponentChildren;
}): VNode {
  const { data, error, reload } = query;
  return (
    <>
      <Failure error={error} onRetry={reload} />
      {data === undefined ? error === undefined && <Waiting /> : children(data)}
    </>
  );
}

export function Empty({
  icon,
  title,
  action,
  children,
}: Children & { icon: IconName; title: string; action?: VNode }): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      <p>{children}</p>
      {action}
    </div>
  );
}

export function Card({ title, action, children }: Children & { title?: string; action?: ComponentChildren }): VNode {
  return (
    <section class="card">
      {title && (
        <div class="row">
          <h2 class="grow">{title}</h2>
          {action}
        </div>
      )}
      {children}
    </section>
  );
}

/** Labels with their values. A row with no value is left out. */
export function Facts({ rows }: { rows: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(rows).map(([label, value]) =>
        value ? (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ) : null,
      )}
    </dl>
  );
}

export function Figures({ figures }: { figures: Record<string, string> }): VNode {
  return (
    <dl class="figures">
      {Object.entries(figures).map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
