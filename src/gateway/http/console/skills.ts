// The library of skills: listing, checking, and the changes that need no download.
import * as z from "zod";
import { clip } from "../../../lib/text/clip.ts";
import { spelledOut } from "../../../lib/text/printable.ts";
import { listSkillFiles } from "../../../manage/edit-files.ts";
import { figuresOf, filterCatalogue, readCatalogue, type Catalogue } from "../../../manage/skills/catalogue.ts";
import { createSkill } from "../../../manage/skills/create.ts";
import { checkDraft, checkSkill } from "../../../manage/skills/doctor.ts";
import { setSkillsEnabled, showSkill } from "../../../manage/skills/library.ts";
import { acceptProposal, listProposals, rejectProposal } from "../../../manage/skills/proposals/proposals.ts";
import { applyRemoval, planRemoval, type RemovalPlan } from "../../../manage/skills/remove.ts";
import { tryRequest } from "../../../manage/skills/try-request.ts";
import { createPlans, operation, type Plans } from "./operation.ts";

const name = z.string().min(1);
const removals = (): Plans<RemovalPlan> => createPlans();
/** Reading a large library takes a while, so scrolling and filtering use one reading of it. */
const lastRead = (): { reading?: string; catalogue?: Catalogue } => ({});

export const SKILLS = {
  "skills/list": operation(
    {
      words: z.string().max(200),
      status: z.enum(["ready", "unavailable", "disabled", "shadowed", "invalid"]).optional(),
      order: z.enum(["priority", "loads", "promptTokens"]),
      /** Any new value has the library read again. */
      reading: z.string(),
      offset: z.int().min(0),
      limit: z.int().min(1).max(500),
    },
    async ({ offset, limit, reading, ...filter }, { assistant, call }) => {
      const last = call.serverState(lastRead);
      if (!last.catalogue || last.reading !== reading) last.catalogue = await readCatalogue(assistant);
      last.reading = reading;
      const { rows, warnings } = last.catalogue;
      const found = filterCatalogue(rows, filter);
      return {
        rows: found.slice(offset, offset + limit).map((row) => ({ ...row, description: clip(row.description, 160) })),
        found: found.length,
        total: rows.length,
        promptTokens: rows.reduce((sum, row) => sum + row.promptTokens, 0),
        warnings,
      };
    },
  ),

  "skills/show": operation({ name }, async (input, { assistant }) => {
    const skill = await showSkill(assistant, input.name);
    return { ...skill, ...(await figuresOf(assistant, skill.name)) };
  }),

  "skills/files": operation({ name }, (input, { assistant }) => listSkillFiles(assistant, input.name)),

  "skills/check": operation({ name, message: z.string().optional() }, ({ name: skill, message }, { assistant }) =>
    checkSkill(assistant, skill, { message }),
  ),

  "skills/check-draft": operation({ name, text: z.string() }, (input) => checkDraft(input.name, input.text)),

  "skills/try": operation({ request: z.string().max(10_000) }, ({ request }, { assistant, signal }) =>
    tryRequest(assistant, request, { signal }),
  ),

  "proposals/list": operation({}, (_, { assistant }) =>
    // Invisible characters are spelled out, so that the owner sees all that they agree to.
    listProposals(assistant.db, { all: true }).map((proposal) => ({ ...proposal, diff: spelledOut(proposal.diff) })),
  ),

  "proposals/accept": operation({ id: z.int() }, ({ id }, { assistant }) => acceptProposal(assistant, id)),

  "proposals/reject": operation({ id: z.int() }, ({ id }, { assistant }) => rejectProposal(assistant.db, id)),

  "skills/create": operation({ name, description: z.string() }, (input, { assistant }) =>
    createSkill(assistant, input),
  ),

  "skills/enable": operation({ name, enabled: z.boolean() }, (input, { assistant }) =>
    setSkillsEnabled(assistant, [input.name], input.enabled),
  ),

  "skills/plan-removal": operation({ name }, async (input, { assistant, call }) => {
    const plan = await planRemoval(assistant, [input.name]);
    return { plan: call.serverState(removals).hold(plan), losses: plan.skills.flatMap(({ losses }) => losses) };
  }),

  "skills/remove": operation({ plan: z.string() }, ({ plan }, { assistant, call }) =>
    applyRemoval(assistant, call.serverState(removals).take(plan)),
  ),
};
