// Forms and their fields.
import type { ComponentChildren, VNode } from "preact";
import { useId } from "preact/hooks";
import type { Children } from "./basics.tsx";
import { Icon } from "./icons.tsx";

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
