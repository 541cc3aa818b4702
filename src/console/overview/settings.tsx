// The settings that are safe to change from a browser. The gateway decides which those are.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { SafeSetting } from "../../assistant/operations.ts";
import { call } from "../api.ts";
import { useAction, useQuery } from "../hooks.ts";
import { Button, Card, Failure, Loaded, Note } from "../ui/basics.tsx";
import { toast } from "../ui/dialog.tsx";
import { Form, SelectField, TextField } from "../ui/forms.tsx";

const YES_OR_NO: [string, string][] = [
  ["true", "Yes"],
  ["false", "No"],
];

export function Settings(): VNode {
  const settings = useQuery("settings/list", {});
  return (
    <Card title="Settings">
      <p class="muted">
        A change counts from the next message, and an empty field means the default. Keys, and whatever names a program
        or loosens the sandbox, can be changed only on the machine, with <code>nanobot config set</code>.
      </p>
      <Loaded query={settings}>
        {(all) => (
          <ul class="divided">
            {all.map((setting) => (
              <Setting
                key={setting.key}
                setting={setting}
                onSaved={(now) =>
                  settings.replace(all.map((each) => (each === setting ? { ...each, value: now.value } : each)))
                }
              />
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}

function Setting({
  setting: { key, about, value, choices },
  onSaved,
}: {
  setting: SafeSetting;
  onSaved(now: SafeSetting): void;
}): VNode {
  const saved = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  const [typed, setTyped] = useState<string>();
  const [warnings, setWarnings] = useState<string[]>([]);
  const saving = useAction();
  async function save(): Promise<void> {
    const change = await call("settings/change", { key, text: (typed ?? saved).trim() || undefined });
    setWarnings(change.warnings);
    setTyped(undefined);
    onSaved(change.setting);
    toast("Saved.");
  }
  const field = { label: about, hint: key, value: typed ?? saved, onChange: setTyped };
  const options: [string, string][] | undefined =
    typeof value === "boolean" ? YES_OR_NO : choices && ["", ...choices].map((each) => [each, each || "Default"]);
  return (
    <li class="setting stack tight">
      <Form layout="row" onSubmit={() => saving.run(save)}>
        {options ? <SelectField {...field} options={options} /> : <TextField {...field} placeholder="Default" />}
        <Button kind="primary" disabled={(typed ?? saved) === saved} isBusy={saving.isBusy}>
          Save
        </Button>
      </Form>
      <Failure error={saving.error} />
      {warnings.length > 0 && <Note tone="warning">{warnings.join(" ")}</Note>}
    </li>
  );
}
