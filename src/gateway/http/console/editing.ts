// The editor and the history, which the Skills and Memory screens share.
import * as z from "zod";
import { readForEditing, saveEdit } from "../../../manage/edit-files.ts";
import {
  applyRollback,
  diffVersions,
  listVersions,
  planRollback,
  type RollbackPlan,
} from "../../../manage/versions.ts";
import { createPlans, operation, type Plans } from "./operation.ts";

const target = z.object({ kind: z.enum(["file", "skill"]), name: z.string(), path: z.string().optional() });
const rollbacks = (): Plans<RollbackPlan> => createPlans();

export const EDITING = {
  "editor/read": operation({ target }, (input, { assistant }) => readForEditing(assistant, input.target)),

  "editor/save": operation({ target, base: z.string(), text: z.string() }, (input, { assistant }) =>
    saveEdit(assistant, input.target, input),
  ),

  "versions/list": operation({ target }, (input, { assistant }) => listVersions(assistant, input.target)),

  "versions/diff": operation({ target, number: z.int() }, (input, { assistant }) =>
    diffVersions(assistant, input.target, { to: String(input.number) }),
  ),

  "versions/plan-rollback": operation({ target, number: z.int() }, async (input, { assistant, call }) => {
    const plan = await planRollback(assistant, input.target, String(input.number));
    const { diff } = await diffVersions(assistant, input.target, { from: String(plan.from), to: String(plan.to) });
    const { label, removes, notKept } = plan;
    return { plan: call.serverState(rollbacks).hold(plan), label, removes, notKept, diff };
  }),

  "versions/rollback": operation({ plan: z.string() }, ({ plan }, { assistant, call }) =>
    applyRollback(assistant, call.serverState(rollbacks).take(plan)),
  ),
};
