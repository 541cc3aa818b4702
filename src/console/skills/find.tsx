// Looks for skills in the registries, or takes one from an address.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { compact } from "../format.ts";
import { useQuery } from "../hooks.ts";
import { Badge, Button, Card, Failure, Note } from "../ui/basics.tsx";
import { Form, SearchBox, TextField } from "../ui/forms.tsx";
import { Page } from "../ui/layout.tsx";
import { InstallDialog } from "./install.tsx";

export function FindSkills(): VNode {
  const [typed, setTyped] = useState("");
  const [words, setWords] = useState("");
  const [address, setAddress] = useState("");
  const [source, setSource] = useState<string>();
  const found = useQuery("install/search", words ? { words } : undefined);
  return (
    <Page label="Find more skills">
      <Card title="Search the registries">
        <Form layout="row" onSubmit={() => (typed.trim() === words ? found.reload() : setWords(typed.trim()))}>
          <SearchBox
            label="Words to search for"
            placeholder="Such as calendar or pdf"
            value={typed}
            onChange={setTyped}
          />
          <Button kind="primary" isBusy={found.isLoading}>
            Search
          </Button>
        </Form>
        <Failure error={found.error} />
        {found.data?.warnings.map((warning) => (
          <Note key={warning} tone="warning">
            {warning}
          </Note>
        ))}
        {!found.data && (
          <p class="muted">
            Only these words are sent. Anyone can publish a skill, so you see a preview before anything is installed.
          </p>
        )}
        {found.data?.skills.length === 0 && (
          <p class="muted">Nothing was found. Most skills are described in English.</p>
        )}
        <ul class="divided">
          {found.data?.skills.map((skill) => (
            <li key={skill.source} class="row">
              <div class="grow who">
                <strong>{skill.name}</strong> <Badge>{skill.registry}</Badge>
                <p>{skill.description}</p>
                <small>
                  {[
                    skill.source,
                    skill.version,
                    skill.downloads !== undefined && `${compact(skill.downloads)} downloads`,
                  ]
                    .filter(Boolean)
                    .join(" · ")}
                </small>
              </div>
              <Button onClick={() => setSource(skill.source)}>
                Preview<span class="hidden"> {skill.name}</span>
              </Button>
            </li>
          ))}
        </ul>
      </Card>
      <Card title="Install from an address">
        <Form onSubmit={() => setSource(address)}>
          <TextField
            label="Source"
            kind="code"
            value={address}
            onChange={setAddress}
            required
            hint="A git address, owner/repo, a GitHub page, or the full path of a folder or an archive on the bot's machine"
          />
          <div class="row">
            <Button>Preview</Button>
          </div>
        </Form>
      </Card>
      {source && <InstallDialog source={source} onClose={() => setSource(undefined)} />}
    </Page>
  );
}
