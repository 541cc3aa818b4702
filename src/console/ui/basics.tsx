// The small parts that every screen is made of.
import type { ComponentChildren, VNode } from "preact";
import { useId } from "preact/hooks";
import type { Query } from "../hooks.ts";
import { Icon, type IconName } from "./icons.tsx";

export type Tone = "plain" | "good" | "warning" | "error";

interface Children {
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

export function Form({
  onSubmit,
  layout = "stack",
  children,
}: Children & { onSubmit(): void; layout?: "stack" | "row" }): VNode {
  return (
    <form
      class={layout}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      {children}
    </form>
  );
}

interface FieldProps {
  label: string;
  hint?: ComponentChildren;
  value: string;
  onChange(value: string): void;
}

interface TextFieldProps extends FieldProps {
  kind?: "text" | "secret" | "lines" | "code" | "time";
  placeholder?: string;
  required?: boolean;
}

function Labelled({
  id,
  label,
  hint,
  children,
}: Children & Pick<FieldProps, "label" | "hint"> & { id: string }): VNode {
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function TextField({
  label,
  hint,
  value,
  onChange,
  kind = "text",
  placeholder,
  required,
}: TextFieldProps): VNode {
  const id = useId();
  const common = {
    id,
    value,
    placeholder,
    required,
    autocomplete: "off",
    spellcheck: kind === "lines",
    "aria-describedby": hint ? `${id}-hint` : undefined,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onChange(currentTarget.value),
  };
  return (
    <Labelled id={id} label={label} hint={hint}>
      {kind === "lines" && <textarea rows={3} {...common} />}
      {kind === "time" && <input type="time" {...common} />}
      {kind === "secret" && <input type="password" {...common} />}
      {(kind === "text" || kind === "code") && <input type="text" class={kind} autocapitalize="off" {...common} />}
    </Labelled>
  );
}

type Options = [value: string, text: string][];

/** A list to choose from, whose label only a screen reader gets. */
export function Select({ id, label, value, options, onChange }: FieldProps & { id?: string; options: Options }): VNode {
  return (
    <select id={id} aria-label={label} value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
      {options.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function SelectField(props: FieldProps & { options: Options }): VNode {
  const id = useId();
  return (
    <Labelled id={id} label={props.label} hint={props.hint}>
      <Select id={id} {...props} />
    </Labelled>
  );
}

export function Checkbox({
  isOn,
  onChange,
  children,
}: Children & { isOn: boolean; onChange(isOn: boolean): void }): VNode {
  return (
    <label class="checkbox">
      <input type="checkbox" checked={isOn} onChange={({ currentTarget }) => onChange(currentTarget.checked)} />
      <span>{children}</span>
    </label>
  );
}

export function SearchBox({
  label,
  value,
  onChange,
  placeholder = label,
}: FieldProps & { placeholder?: string }): VNode {
  return (
    <div class="search grow">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={placeholder}
        value={value}
        onInput={({ currentTarget }) => onChange(currentTarget.value)}
      />
    </div>
  );
}
