// The place to give a skill a key. A value only ever travels to the gateway, and is never shown again.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, type Output } from "../api.ts";
import { useAction, useQuery } from "../hooks.ts";
import { Badge, Button, Card, Failure, Loaded, Note } from "../ui/basics.tsx";
import { confirm, Dialog, FormButtons, toast } from "../ui/dialog.tsx";
import { Checkbox, Form, TextField } from "../ui/forms.tsx";

type Saved = Output<"keys/list">["saved"][number];

function describe({ form, hosts }: Saved): string {
  if (form === "plain") return "No secret, so it is passed as it is";
  if (form === "raw") return "Commands get the real value";
  return hosts.length > 0 ? `Sent only to ${hosts.join(", ")}` : "At its first use, you are asked where it may go";
}

export function Keys({ skill, revision, onChanged }: { skill: string; revision: number; onChanged(): void }): VNode {
  const keys = useQuery("keys/list", { skill }, { revision });
  const [giving, setGiving] = useState<string>();
  const action = useAction();
  async function remove(name: string): Promise<void> {
    const body = <p>It is taken out of the config. nanobot keeps no copy that it could give back.</p>;
    if (!(await confirm({ title: `Remove ${name}?`, body, verb: "Remove", isDangerous: true }))) return;
    await call("keys/remove", { skill, name });
    onChanged();
  }
  const resume = (
    <Button onClick={() => action.run(() => call("keys/confirm", { skill }).then(onChanged))}>
      Give them to this skill
    </Button>
  );
  return (
    <Card title="Keys" action={<Button kind="quiet" icon="plus" label="Add a key" onClick={() => setGiving("")} />}>
      <Failure error={action.error} />
      <Loaded query={keys}>
        {({ saved, missing, suggestedHosts }) => (
          <>
            {saved.some(({ state }) => state === "suspended") && (
              <Note tone="warning" action={resume}>
                These keys were given to another skill of the same name, so this one does not get them.
              </Note>
            )}
            {saved.length + missing.length === 0 && <p class="muted">It asks for no key.</p>}
            <ul class="divided">
              {missing.map((name) => (
                <li key={name} class="row">
                  <span class="grow">
                    <span class="mono">{name}</span> <Badge tone="warning">Missing</Badge>
                  </span>
                  <Button kind="primary" icon="key" onClick={() => setGiving(name)}>
                    Give the key
                  </Button>
                </li>
              ))}
              {saved.map((key) => (
                <li key={key.name} class="row">
                  <div class="grow who">
                    <span class="mono">{key.name}</span>
                    <small>{describe(key)}</small>
                  </div>
                  <Button onClick={() => setGiving(key.name)}>Replace</Button>
                  <Button
                    kind="quiet"
                    icon="trash"
                    label={`Remove ${key.name}`}
                    onClick={() => action.run(() => remove(key.name))}
                  />
                </li>
              ))}
            </ul>
            {giving !== undefined && (
              <GiveKey
                skill={skill}
                variable={giving}
                suggestedHosts={suggestedHosts}
                onClose={() => setGiving(undefined)}
                onSaved={onChanged}
              />
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}

interface GiveKeyProps {
  skill: string;
  variable: string;
  suggestedHosts: string[];
  onClose(): void;
  onSaved(): void;
}

function GiveKey({ skill, variable, suggestedHosts, onClose, onSaved }: GiveKeyProps): VNode {
  const [name, setName] = useState(variable);
  const [value, setValue] = useState("");
  const [hosts, setHosts] = useState("");
  const [raw, setRaw] = useState(false);
  const saving = useAction();
  async function save(): Promise<void> {
    await call("keys/save", {
      skill,
      name: name.trim(),
      value: value.trim(),
      hosts: raw ? [] : hosts.split(/[\s,]+/).filter(Boolean),
      raw,
    });
    toast("Saved. It counts from the next message.");
    onClose();
    onSaved();
  }
  // The skill's text only suggests hosts. The owner has to type the one that they trust.
  const suggestion = suggestedHosts.length > 0 ? `The skill's text names ${suggestedHosts.join(", ")}. ` : "";
  return (
    <Dialog title={variable ? `${variable} for ${skill}` : `A key for ${skill}`} onClose={onClose}>
      <Form onSubmit={() => saving.run(save)}>
        {!variable && (
          <TextField
            label="Variable"
            kind="code"
            value={name}
            onChange={setName}
            required
            hint="Such as TAVILY_API_KEY"
          />
        )}
        <TextField
          label="Value"
          kind="secret"
          value={value}
          onChange={setValue}
          required
          hint="It is saved in the config. The model never sees it"
        />
        {!raw && (
          <TextField
            label="Hosts that it may be sent to"
            kind="code"
            value={hosts}
            onChange={setHosts}
            hint={`${suggestion}With none, you are asked at its first use`}
          />
        )}
        <Checkbox isOn={raw} onChange={setRaw}>
          Commands need the real value, as for a database password. They can then send it anywhere
        </Checkbox>
        <FormButtons verb="Save" action={saving} onCancel={onClose} />
      </Form>
    </Dialog>
  );
}
