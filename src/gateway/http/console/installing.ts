// Finding skills in the registries, and installing and updating them. The files that were previewed stay on the server.
import * as z from "zod";
import {
  applyInstall,
  ChoiceNeededError,
  planInstall,
  type InstallPlan,
} from "../../../manage/skills/install/install.ts";
import { applyUpdate, planUpdate, type UpdatePlan } from "../../../manage/skills/install/update.ts";
import { searchRegistries } from "../../../manage/skills/registries/search.ts";
import { createPlans, operation, type Plans } from "./operation.ts";

const installs = (): Plans<InstallPlan> => createPlans();
const updates = (): Plans<UpdatePlan> => createPlans();
const force = z.boolean().optional();
const plan = z.string();

export const INSTALLING = {
  "install/search": operation({ words: z.string() }, ({ words }, { assistant, signal }) =>
    searchRegistries(assistant.config, words, { limit: 20, signal }),
  ),

  "install/plan": operation(
    { source: z.string().trim().min(1), skills: z.array(z.string()).optional(), force },
    async (request, { assistant, call, signal }) => {
      try {
        const planned = await planInstall(assistant, request, { signal });
        const { from, skills, failures } = planned;
        return { preview: { plan: call.serverState(installs).hold(planned), from, skills, failures } };
      } catch (error) {
        if (error instanceof ChoiceNeededError) return { choices: error.choices };
        throw error;
      }
    },
  ),

  "install/apply": operation({ plan }, (input, { assistant, call }) =>
    applyInstall(assistant, call.serverState(installs).take(input.plan)),
  ),

  "install/plan-update": operation({ name: z.string(), force }, async (input, { assistant, call, signal }) => {
    const planned = await planUpdate(assistant, { names: [input.name], force: input.force }, { signal });
    return { plan: call.serverState(updates).hold(planned), skills: planned.skills, failures: planned.failures };
  }),

  "install/update": operation({ plan }, (input, { assistant, call }) =>
    applyUpdate(assistant, call.serverState(updates).take(input.plan)),
  ),
};
