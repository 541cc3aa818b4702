// The keys of a skill. No answer holds a value.
import * as z from "zod";
import { confirmSecrets, removeSecret, saveSecret, secretsOfSkill } from "../../../manage/secrets.ts";
import { operation } from "./operation.ts";

const skill = z.string().min(1);
const name = z.string();

export const KEYS = {
  "keys/list": operation({ skill }, (input, { assistant }) => secretsOfSkill(assistant, input.skill)),

  "keys/save": operation(
    { skill, name, value: z.string(), hosts: z.array(z.string()), raw: z.boolean() },
    (secret, { assistant }) => saveSecret(assistant, secret),
  ),

  "keys/remove": operation({ skill, name }, (input, { assistant }) => removeSecret(assistant, input.skill, input.name)),

  "keys/confirm": operation({ skill }, (input, { assistant }) => confirmSecrets(assistant, input.skill)),
};
